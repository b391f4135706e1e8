"""A stand-in for the Supervisor, with the routes that an app may use, as its source has them."""

import asyncio
import threading

import aiohttp
from aiohttp import web
from servers import URL

TOKEN = "the-token-of-the-app"
ADDRESS = "http://127.0.0.1:8124"


class Supervisor:
    """It offers a broker once `broker` is set, and passes discoveries on to Home Assistant."""

    def __init__(self, assistant):
        self.assistant, self.broker, self.loop = assistant, None, asyncio.new_event_loop()
        self.as_supervisor = {"Authorization": f"Bearer {assistant.token}"}
        app = web.Application(middlewares=[self.admit])
        app.router.add_get("/core/websocket", self.websocket)
        app.router.add_route("*", "/core/api/{path:.+}", self.api)
        app.router.add_route("*", "/{path:.+}", self.own)
        self.runner = web.AppRunner(app, shutdown_timeout=0.1)
        self.loop.run_until_complete(self.runner.setup())
        self.loop.run_until_complete(web.TCPSite(self.runner, "127.0.0.1", 8124).start())
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def stop(self):
        asyncio.run_coroutine_threadsafe(self.runner.cleanup(), self.loop).result()

    @web.middleware
    async def admit(self, request, handler):
        if request.path != "/core/websocket" and request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise web.HTTPUnauthorized
        return await handler(request)

    async def own(self, request):
        if request.path == "/discovery":
            await asyncio.to_thread(self.assistant.rest, "/api/services/stand_ins/discover", await request.json())
        data = {
            ("GET", "/services/mqtt"): self.broker,
            ("GET", "/core/info"): {"ip_address": "127.0.0.1"},
            ("GET", "/addons/self/info"): {"hostname": "localhost"},
            ("POST", "/discovery"): {"uuid": "1"},
        }[request.method, request.path]
        if data is None:
            return web.json_response({"result": "error", "message": "Service not enabled"}, status=400)
        return web.json_response({"result": "ok", "data": data})

    async def api(self, request):
        url, body = f"{URL}/api/{request.match_info['path']}", await request.read()
        async with aiohttp.request(request.method, url, headers=self.as_supervisor, data=body) as answer:
            return web.Response(body=await answer.read(), status=answer.status, content_type=answer.content_type)

    async def websocket(self, request):
        async def pass_on(source, target):
            async for message in source:
                await target.send_str(message.data)
            await target.close()

        await (app := web.WebSocketResponse(heartbeat=30)).prepare(request)
        await app.send_json({"type": "auth_required"})
        assert (await app.receive_json())["access_token"] == TOKEN
        await app.send_json({"type": "auth_ok"})
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{URL}/api/websocket") as core:
            await core.receive_json()
            await core.send_json({"type": "auth", "access_token": self.assistant.token})
            await core.receive_json()
            await asyncio.gather(pass_on(app, core), pass_on(core, app))
        return app
