//! Why the page refuses a request.

use std::path::PathBuf;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::document::Faults;
use crate::home::NameFault;

/// The browser gets its message, and a code by which it finds the message in another language.
#[derive(Debug, thiserror::Error)]
pub enum PageError {
    #[error("Log in first.")]
    NoLogin,
    #[error("That is not the password.")]
    WrongPassword,
    #[error("Wait a second before the next try.")]
    TooSoon,
    #[error("The request came from another site.")]
    CrossSite,
    #[error("There is no such {0}. Load the page again.")]
    Unknown(&'static str),
    #[error("That name will not do: {0}.")]
    Name(#[from] NameFault),
    #[error("`{0}` has that meaning, or another one, already.")]
    Taken(String),
    #[error("That would lift the guard on {0}. Only an edit of the keyword file can do that.")]
    Guard(String),
    #[error("By that name, {0} would be guarded as a door. If it is one, add the name in the keyword file.")]
    Door(String),
    #[error("The keyword file would have faults, so it is unchanged.\n{0}")]
    Faulty(#[from] Faults),
    #[error("The keyword file has been changed meanwhile, so it is left as it is.")]
    Changed,
    #[error("Cannot write {path}: {1}. With the package, `sudo sayso init` gives the page that right.", path = .0.display())]
    Write(PathBuf, std::io::Error),
    #[error("`{0}` is not a command for this home, such as `lamp:on`.")]
    Command(String),
    #[error("Sayso has failed on this request.")]
    Failed,
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let (status, code) = match self {
            Self::NoLogin => (StatusCode::UNAUTHORIZED, "no_login"),
            Self::WrongPassword => (StatusCode::UNAUTHORIZED, "wrong_password"),
            Self::TooSoon => (StatusCode::TOO_MANY_REQUESTS, "too_soon"),
            Self::CrossSite => (StatusCode::FORBIDDEN, "cross_site"),
            Self::Guard(_) => (StatusCode::FORBIDDEN, "guard"),
            Self::Door(_) => (StatusCode::UNPROCESSABLE_ENTITY, "door"),
            Self::Unknown(_) => (StatusCode::NOT_FOUND, "unknown"),
            Self::Name(_) => (StatusCode::UNPROCESSABLE_ENTITY, "name"),
            Self::Taken(_) => (StatusCode::UNPROCESSABLE_ENTITY, "taken"),
            Self::Faulty(_) => (StatusCode::UNPROCESSABLE_ENTITY, "faulty"),
            Self::Command(_) => (StatusCode::UNPROCESSABLE_ENTITY, "command"),
            Self::Changed => (StatusCode::CONFLICT, "changed"),
            Self::Write(..) => (StatusCode::INTERNAL_SERVER_ERROR, "write"),
            Self::Failed => (StatusCode::INTERNAL_SERVER_ERROR, "failed"),
        };
        (status, axum::Json(json!({ "code": code, "message": self.to_string() }))).into_response()
    }
}
