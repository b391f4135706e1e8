//! Ids as users write them.

use unicode_normalization::UnicodeNormalization;

/// An id as it is compared and published: in Unicode's form NFKC, in lower case, with `_` for spaces.
pub fn normal_id(id: &str) -> String {
    id.nfkc().collect::<String>().to_lowercase().replace('’', "'").split_whitespace().collect::<Vec<_>>().join("_")
}

/// "Did you mean ...?" if one of `known` is close to `given`, else the choices.
pub fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let given: String = given.chars().take(64).collect();
    let scored = known.iter().take(1000).map(|id| (strsim::normalized_damerau_levenshtein(&given, id), id));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((closeness, id)) if closeness >= 0.55 => format!("did you mean `{id}`?"),
        Some(_) => format!(
            "the choices are {}{}",
            known[..known.len().min(20)].join(", "),
            if known.len() > 20 { " and more" } else { "" }
        ),
        None => "there are none to choose from".to_owned(),
    }
}
