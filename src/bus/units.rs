//! Conversions between the numbers of devices and ours.
//!
//! A *gear* is one of the fixed speeds of a fan, such as low, medium and high. Our speeds are percentages.

use serde_json::Value as Json;

/// A JSON number, or one in a string.
pub fn number(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str()?.trim().parse().ok())
}

/// Degrees on one scale as degrees on another.
pub fn degrees(value: f64, is_fahrenheit: bool, to_fahrenheit: bool) -> f64 {
    match (is_fahrenheit, to_fahrenheit) {
        (false, true) => value * 1.8 + 32.0,
        (true, false) => (value - 32.0) / 1.8,
        _ => value,
    }
}

/// The nearest of a fan's gears, from 1. Only 0% gives 0.
pub fn gear(percent: f64, gears: usize) -> usize {
    if percent > 0.0 { ((percent / 100.0 * gears as f64).round() as usize).max(1).min(gears) } else { 0 }
}

/// Kelvin as mireds, and back.
pub fn reciprocal(value: f64) -> f64 {
    (1e6 / value).round()
}
