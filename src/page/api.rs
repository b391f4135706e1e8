//! The routes. Every link in the page is relative, so it also works under the path of Home Assistant's ingress.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Gate, check_site};
use super::error::PageError;
use super::teach::{Lesson, Taught, Teacher};
use super::{Unit, cases, home, requests};
use crate::core::{Household, Record, timers};
use crate::home::Home;
use crate::report::Picture;
use crate::schedule::Clock;
use crate::util::lock;

/// Each static file's path, type and text.
const FILES: [(&str, &str, &str); 8] = [
    ("/", "text/html; charset=utf-8", include_str!("files/index.html")),
    ("/style.css", "text/css", include_str!("files/style.css")),
    ("/main.js", "text/javascript", include_str!("files/main.js")),
    ("/common.js", "text/javascript", include_str!("files/common.js")),
    ("/requests.js", "text/javascript", include_str!("files/requests.js")),
    ("/teach.js", "text/javascript", include_str!("files/teach.js")),
    ("/home.js", "text/javascript", include_str!("files/home.js")),
    ("/texts.js", "text/javascript", include_str!("files/texts.js")),
];
/// Nothing is loaded from outside, and no text can become a script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'";
/// The largest request, in bytes.
const MAX_BODY: usize = 16 << 10;
/// The sound that the level is taken from.
const LEVEL_WINDOW: Duration = Duration::from_millis(400);

struct App {
    unit: Unit,
    gate: Arc<Gate>,
    teacher: Mutex<Teacher>,
    /// The home that was last seen, and its version.
    home: Mutex<(Weak<Home>, u32)>,
    clock: Clock,
    /// Tells this run from an earlier one, whose requests had the same numbers.
    run: u32,
}

type Shared = State<Arc<App>>;
type Answer = Result<Json<Value>, PageError>;

pub fn router(unit: Unit, gate: Arc<Gate>) -> Router {
    let app = Arc::new(App {
        unit,
        gate,
        teacher: Mutex::default(),
        home: Mutex::default(),
        clock: Clock::default(),
        run: fastrand::u32(..),
    });
    let api = Router::new()
        .route("/live", get(live))
        .route("/home", get(describe_home))
        .route("/states", get(states))
        .route("/warnings", get(warnings))
        .route("/requests/{id}/picture", get(picture))
        .route("/requests/{id}/case", post(save_case))
        .route("/try", post(try_sentence))
        .route("/teach", post(teach))
        .route("/undo", post(undo))
        .route("/forget", post(forget))
        .route("/logout", post(log_out))
        .layer(middleware::from_fn_with_state(Arc::clone(&app), need_login))
        .route("/login", post(log_in))
        .layer(middleware::from_fn(need_own_site))
        .layer(DefaultBodyLimit::max(MAX_BODY));
    let mut router = Router::new().nest("/api", api);
    for (path, content_type, text) in FILES {
        router = router.route(path, get(move || async move { ([(header::CONTENT_TYPE, content_type)], text) }));
    }
    router.layer(middleware::map_response_with_state(Arc::clone(&app), add_headers)).with_state(app)
}

async fn need_login(State(app): Shared, request: Request, next: Next) -> Result<Response, PageError> {
    app.gate.check_login(request.headers())?;
    Ok(next.run(request).await)
}

async fn need_own_site(request: Request, next: Next) -> Result<Response, PageError> {
    check_site(request.headers())?;
    Ok(next.run(request).await)
}

async fn add_headers(State(app): Shared, response: Response) -> impl IntoResponse {
    let framers = if app.gate.is_ingress() { "'self'" } else { "'none'" };
    let fixed = [
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ];
    ([(header::CONTENT_SECURITY_POLICY, format!("{POLICY}; frame-ancestors {framers}"))], fixed, response)
}

/// Does slow work off the thread that serves the connections.
async fn work(app: Arc<App>, job: impl FnOnce(&App) -> Result<Value, PageError> + Send + 'static) -> Answer {
    tokio::task::spawn_blocking(move || job(&app)).await.or(Err(PageError::Failed))?.map(Json)
}

impl App {
    fn record(&self, id: u64) -> Result<Arc<Record>, PageError> {
        self.unit.history.records().into_iter().find(|record| record.id == id).ok_or(PageError::Unknown("request"))
    }

    /// A number that changes whenever the unit has read its keyword file again.
    fn home_version(&self) -> u32 {
        let (home, (known, version)) = (Arc::downgrade(&self.unit.shared.household().home), &mut *lock(&self.home));
        if !known.ptr_eq(&home) {
            *known = home;
            *version += 1;
        }
        *version
    }

    fn keyword_file(&self) -> Result<&std::path::Path, PageError> {
        self.unit.keyword_file.as_deref().ok_or(PageError::Unknown("file"))
    }
}

#[derive(Deserialize)]
struct Login {
    password: String,
}

async fn log_in(State(app): Shared, Json(Login { password }): Json<Login>) -> Answer {
    Ok(Json(json!({ "token": app.gate.log_in(&password)? })))
}

async fn log_out(State(app): Shared, headers: HeaderMap) -> Json<Value> {
    app.gate.log_out(&headers);
    Json(Value::Null)
}

#[derive(Deserialize)]
struct Seen {
    /// The number of the last request that the browser has.
    #[serde(default)]
    after: u64,
}

async fn live(State(app): Shared, Query(Seen { after }): Query<Seen>) -> Json<Value> {
    let (shared, records) = (&app.unit.shared, app.unit.history.records());
    let level = shared.sound().level(LEVEL_WINDOW, Instant::now());
    let new = records.iter().filter(|record| record.id > after).map(|record| requests::describe_record(record));
    Json(json!({
        "run": app.run,
        "home": app.home_version(),
        "level": level.map(f32::round),
        "muted": shared.is_muted(),
        "online": shared.is_online(),
        "problem": shared.problem(),
        "timers": timers::summary(&shared.schedule(), &app.clock.now()),
        "kept": records.iter().map(|record| record.id).collect::<Vec<_>>(),
        "requests": new.collect::<Vec<_>>(),
    }))
}

async fn describe_home(State(app): Shared) -> Answer {
    work(app, |App { unit, gate, .. }| {
        let mut described = home::describe(&unit.shared.household().home);
        described["unit"] = json!({
            "name": unit.name, "room": unit.room, "wake": unit.wake, "microphone": unit.has_microphone,
            "login": !gate.is_ingress(),
        });
        Ok(described)
    })
    .await
}

async fn states(State(app): Shared) -> Answer {
    let Household { home, states } = app.unit.shared.household();
    work(app, move |_| Ok(home::describe_states(&home, &states))).await
}

async fn warnings(State(app): Shared) -> Answer {
    work(app, |app| Ok(json!(app.unit.shared.household().home.name_warnings()))).await
}

async fn picture(State(app): Shared, Path(id): Path<u64>) -> Answer {
    Ok(Json(json!(Picture::of(&app.record(id)?.report).ok_or(PageError::Unknown("picture"))?.to_string())))
}

#[derive(Deserialize)]
struct Sentence {
    text: String,
    room: Option<String>,
}

async fn try_sentence(State(app): Shared, Json(Sentence { text, room }): Json<Sentence>) -> Answer {
    work(app, move |app| requests::try_out(&app.unit, app.unit.shared.household().home, &text, room.as_deref())).await
}

#[derive(Deserialize)]
struct Teaching {
    lesson: Lesson,
    /// The sentence that the lesson is to mend.
    sentence: Option<Sentence>,
}

async fn teach(State(app): Shared, Json(Teaching { lesson, sentence }): Json<Teaching>) -> Answer {
    work(app, move |app| {
        let Taught { edit, mut home, had_meaning } = lock(&app.teacher).teach(app.keyword_file()?, &lesson)?;
        app.unit.wake.iter().for_each(|phrase| home.add_wake_phrase(phrase));
        let try_out = |Sentence { text, room }| requests::try_out(&app.unit, home.into(), &text, room.as_deref()).ok();
        Ok(json!({ "edit": edit, "had_meaning": had_meaning, "now": sentence.and_then(try_out) }))
    })
    .await
}

#[derive(Deserialize)]
struct Undo {
    edit: u32,
}

async fn undo(State(app): Shared, Json(Undo { edit }): Json<Undo>) -> Answer {
    work(app, move |app| lock(&app.teacher).undo(app.keyword_file()?, edit).map(|()| Value::Null)).await
}

#[derive(Deserialize)]
struct Wanted {
    /// The commands that should have come of it, as cases write them.
    want: Vec<String>,
}

async fn save_case(State(app): Shared, Path(id): Path<u64>, Json(Wanted { want }): Json<Wanted>) -> Answer {
    work(app, move |app| {
        let case = cases::describe(app.record(id)?.as_ref(), &app.unit.history.records(), &want)?;
        Ok(json!({ "file": cases::append(app.keyword_file()?, case)?.display().to_string() }))
    })
    .await
}

async fn forget(State(app): Shared) -> Json<Value> {
    app.unit.history.clear();
    Json(Value::Null)
}
