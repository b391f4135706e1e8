//! Named colours, and the hue by which a lamp's report is compared with them.

/// The red, green and blue of a colour's id.
pub fn rgb(id: &str) -> Option<[u8; 3]> {
    // At full strength, since a lamp's brightness is set separately.
    Some(match id {
        "red" => [255, 0, 0],
        "orange" => [255, 140, 0],
        "amber" => [255, 191, 0],
        "gold" => [255, 215, 0],
        "yellow" => [255, 255, 0],
        "green" => [0, 255, 0],
        "teal" => [0, 255, 200],
        "turquoise" => [70, 255, 235],
        "cyan" => [0, 255, 255],
        "blue" => [0, 0, 255],
        "indigo" => [100, 0, 255],
        "purple" => [160, 0, 255],
        "violet" => [200, 100, 255],
        "lavender" => [200, 160, 255],
        "magenta" => [255, 0, 255],
        "pink" => [255, 105, 180],
        "brown" => [255, 125, 35],
        "white" => [255, 255, 255],
        _ => return None,
    })
}

/// The hue of a colour, in degrees from red.
pub fn hue([red, green, blue]: [f64; 3]) -> f64 {
    (3.0_f64.sqrt() * (green - blue)).atan2(2.0 * red - green - blue).to_degrees().rem_euclid(360.0)
}

/// CIE 1931 coordinates as sRGB, up to a factor.
pub fn xy_to_rgb(x: f64, y: f64) -> [f64; 3] {
    let rows = [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]];
    rows.map(|[a, b, c]| (a * x + b * y + c * (1.0 - x - y)).max(0.0).powf(1.0 / 2.2))
}
