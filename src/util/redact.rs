//! Keeps logins out of messages that repeat what the user wrote.

const HIDDEN: &str = "***";
/// Home Assistant's tokens are JSON Web Tokens, which all start with `eyJ`. One that was mistaken for a host name is
/// shown in lower case.
const TOKEN_STARTS: [&str; 2] = ["eyJ", "eyj"];
/// Bytes in the shortest token.
const TOKEN_LENGTH: usize = 36;

/// `text` without the login of any URL in it, and without any token of Home Assistant.
pub fn redact(text: &str) -> String {
    text.split_inclusive('\n').map(|line| hide_tokens(&hide_login(line))).collect()
}

/// A password that was not percent-encoded can hold anything, so everything up to the last `@` is hidden.
fn hide_login(line: &str) -> String {
    let Some((before, host)) = line.rsplit_once('@') else { return line.to_owned() };
    let last_word = before.rsplit([' ', '`', '\'', '"']).next().unwrap_or_default();
    match before.split_once("://") {
        Some((scheme, _)) => format!("{scheme}://{HIDDEN}@{host}"),
        None if last_word.contains(':') => format!("{}{HIDDEN}@{host}", &before[..before.len() - last_word.len()]),
        None => line.to_owned(),
    }
}

fn hide_tokens(line: &str) -> String {
    let is_token = |word: &&str| word.len() >= TOKEN_LENGTH && TOKEN_STARTS.iter().any(|start| word.starts_with(start));
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    words.filter(is_token).fold(line.to_owned(), |line, token| line.replace(token, HIDDEN))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logins_go_and_the_rest_stays() {
        assert_eq!(redact("no `https://ann:p@ss /#@hub/x`\nnext"), "no `https://***@hub/x`\nnext");
        assert_eq!(redact("argument 'ann:pass@hub' found"), "argument '***@hub' found");
        assert_eq!(redact("`eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.e30.a-_b`"), "`***`");
        let plain = "/home/ann@work/sayso.toml:3: see https://hub/eyJ\n";
        assert_eq!(redact(plain), plain);
    }
}
