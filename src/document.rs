//! Reads the TOML files that users write, and gathers every fault with its line.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use unicode_normalization::UnicodeNormalization;

use crate::redact::redact;

/// The largest file, in bytes: 800 for each device of the largest home.
const MAX_SIZE: u64 = 8 << 20;
/// Faults that are shown; the rest are counted.
const MAX_SHOWN: usize = 100;

/// An id as it is compared and published: composed, in lower case, with `_` for spaces.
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

/// Writes a file whole or not at all, whenever the process is killed or the disk fills.
pub fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    // Through a symbolic link, the file behind it is the one to replace.
    let path = &path.canonicalize().unwrap_or(path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(old) = std::fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
        // Only root may give a file away, and only root needs to.
        std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid())).ok();
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    // The new name outlives a power cut only once its folder is on the disk. Some file systems cannot do that.
    std::fs::File::open(folder).and_then(|folder| folder.sync_all()).ok();
    Ok(())
}

/// Everything that is wrong with a file, as one `file:line: message` after another.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Faults(Vec<String>);

impl Faults {
    /// These faults, and then those of another file.
    pub fn and(self, other: Option<Self>) -> Self {
        Self(self.0.into_iter().chain(other.into_iter().flat_map(|other| other.0)).collect())
    }
}

/// A file that is being read.
pub struct Document<'a> {
    path: &'a Path,
    faults: RefCell<Vec<(Option<usize>, String)>>,
}

impl<'a> Document<'a> {
    /// Reads the file at `path` with `reader`, which returns `None` only after it has reported a fault.
    pub fn read<T>(path: &Path, reader: impl FnOnce(&Field) -> Option<T>) -> Result<T, Faults> {
        Self::parse(path, &Self::text(path)?, reader)
    }

    /// The text of the file at `path`.
    pub fn text(path: &Path) -> Result<String, Faults> {
        let mut text = String::new();
        let message = match std::fs::File::open(path).and_then(|file| file.take(MAX_SIZE + 1).read_to_string(&mut text))
        {
            Ok(size) if size as u64 <= MAX_SIZE => return Ok(text),
            Ok(_) => format!("the file is over the limit of {} MB", MAX_SIZE >> 20),
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                "the file is not UTF-8 text; save it as UTF-8".to_owned()
            }
            Err(error) => error.to_string(),
        };
        Err(Faults(vec![format!("{}: {message}", path.display())]))
    }

    /// As [`Self::read`], for text at hand.
    pub fn parse<T>(path: &Path, text: &str, reader: impl FnOnce(&Field) -> Option<T>) -> Result<T, Faults> {
        let document = Document { path, faults: RefCell::default() };
        let read = match DeTable::parse_recoverable(text) {
            (root, errors) if errors.is_empty() => {
                let value = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
                reader(&Field { document: &document, key: String::new(), written_key: "", at: None, value: &value })
            }
            (_, errors) => {
                let faults =
                    errors.iter().map(|error| (error.span().map(|span| span.start), syntax_fault(error, text)));
                document.faults.borrow_mut().extend(faults.take(MAX_SHOWN));
                // One slip makes the parser stumble several times on its line.
                document.faults.borrow_mut().dedup_by_key(|(at, _)| at.map(|at| line_of(text, at).start));
                None
            }
        };
        let mut faults = document.faults.into_inner();
        if let (Some(read), true) = (read, faults.is_empty()) {
            return Ok(read);
        }
        faults.sort();
        faults.dedup();
        let path = path.display();
        let show = |(at, message): &(Option<usize>, String)| {
            let Some(line) = at.map(|at| line_of(text, at)) else { return format!("{path}: {message}") };
            let number = text[..line.start].matches('\n').count() + 1;
            let quoted: String = text[line.clone()].trim().chars().filter(|c| !c.is_control()).take(100).collect();
            let quoted = if may_hold_login(text, line) { String::new() } else { format!("\n    {quoted}") };
            format!("{path}:{number}: {}{quoted}", redact(message))
        };
        let unshown =
            (faults.len() > MAX_SHOWN).then(|| format!("{path}: and {} more faults", faults.len() - MAX_SHOWN));
        Err(Faults(faults.iter().take(MAX_SHOWN).map(show).chain(unshown).collect()))
    }
}

fn line_of(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at.min(text.len()));
    let start = before.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
    start..before.len() + after.iter().position(|byte| *byte == b'\n').unwrap_or(after.len())
}

/// Such a line is not repeated in a message.
fn may_hold_login(text: &str, line: Range<usize>) -> bool {
    let header = text[..line.start].lines().rfind(|line| line.trim_start().starts_with('[')).unwrap_or_default();
    let table = header.to_lowercase().replace(['[', ' ', '"', '\''], "");
    let (line, lower_case) = (text[line.clone()].trim(), text[line].trim().to_lowercase());
    // The password file itself, given in place of the settings, or a password pasted on a line of its own.
    let is_bare = !line.starts_with(['[', '"', '\'']) && !line.contains('=');
    let is_lone_word = line == text.trim() && !line.contains(' ') && DeTable::parse(line).is_err();
    // The command of `audio.speak` may log in somewhere.
    let is_in_table = |name| table.starts_with(name) || (table.is_empty() && lower_case.starts_with(name));
    is_bare
        || is_lone_word
        || ["mqtt", "audio"].into_iter().any(is_in_table)
        || ["@", "pass", "pwd", "secret", "token", "bearer", "eyj"].iter().any(|word| lower_case.contains(word))
}

fn syntax_fault(error: &toml::de::Error, text: &str) -> String {
    let line = &text[error.span().map_or(0..0, |span| line_of(text, span.start))];
    let unquoted: String = line.split('"').step_by(2).collect();
    match unquoted.split('#').next().unwrap_or_default().chars().find(|c| !c.is_ascii() && *c != '\u{FEFF}') {
        Some(c) if c.is_alphanumeric() => {
            format!("{}; text such as `{c}` must stand in straight quotes, in a key too", error.message())
        }
        Some(c) => {
            format!("`{c}` (U+{:04X}) is not TOML; outside quotes, use plain spaces and ASCII \" = , [ ]", c as u32)
        }
        None => error.message().to_owned(),
    }
}

/// A value of the file, with its key and place. A getter that returns nothing has reported why.
#[derive(Clone)]
pub struct Field<'a> {
    document: &'a Document<'a>,
    /// As [`normal_id`] gives it.
    pub key: String,
    /// As the user wrote it.
    pub written_key: &'a str,
    at: Option<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Field<'a> {
    /// Reports a fault at this field's line.
    pub fn fault(&self, message: impl Into<String>) {
        self.document.faults.borrow_mut().push((self.at, message.into()));
    }

    /// Reports a fault, and gives nothing in place of the value.
    pub fn refuse<T>(&self, message: impl Into<String>) -> Option<T> {
        self.fault(message);
        None
    }

    /// The folder that paths in the file are relative to.
    pub fn folder(&self) -> &'a Path {
        self.document.path.parent().unwrap_or(Path::new(""))
    }

    fn expect<T>(&self, found: Option<T>, wanted: &str) -> Option<T> {
        found.or_else(|| self.refuse(format!("`{}` must be {wanted}", self.written_key)))
    }

    /// Whether it is a table.
    pub fn is_table(&self) -> bool {
        self.value.get_ref().is_table()
    }

    /// The fields of a table whose keys the user chooses.
    pub fn entries(&self) -> Vec<Field<'a>> {
        let table = self.expect(self.value.get_ref().as_table(), "a table, such as `{}`");
        let mut seen = std::collections::HashSet::new();
        let fields = table.into_iter().flatten().map(|(key, value)| Field {
            document: self.document,
            key: normal_id(key.get_ref()),
            written_key: key.get_ref(),
            at: Some(key.span().start),
            value,
        });
        let is_new = |field: &Field| {
            let is_new = seen.insert(field.key.clone());
            if !is_new {
                field.fault(format!("`{}` is there twice, in different spellings; keep one", field.key));
            }
            is_new
        };
        fields.filter(is_new).collect()
    }

    /// The fields of a table with these keys. Any other key is a fault.
    pub fn fields<const N: usize>(&self, keys: [&str; N]) -> [Option<Field<'a>>; N] {
        let mut found = [const { None }; N];
        for field in self.entries() {
            match keys.iter().position(|key| *key == field.key) {
                Some(index) => found[index] = Some(field),
                None => field.fault(format!("unknown key `{}`; {}", field.written_key, suggest(&field.key, keys))),
            }
        }
        found
    }

    /// The elements of an array. A lone value is an array of one.
    pub fn items(&self) -> Vec<Field<'a>> {
        match self.value.get_ref().as_array() {
            Some(items) => {
                items.iter().map(|value| Field { at: Some(value.span().start), value, ..self.clone() }).collect()
            }
            None => vec![self.clone()],
        }
    }

    /// A string, trimmed and composed.
    pub fn text(&self) -> Option<String> {
        self.exact_text().map(|text| text.trim().nfc().collect())
    }

    /// A string exactly as it is written, for paths and secrets.
    pub fn exact_text(&self) -> Option<&'a str> {
        self.expect(self.value.get_ref().as_str(), "text in quotes")
    }

    /// A string as an id.
    pub fn id(&self) -> Option<String> {
        self.exact_text().map(normal_id)
    }

    /// The one of `choices` whose id the string is. `what` names them in the message.
    pub fn choice<'i, T: Copy>(&self, what: &str, choices: &[T], id: impl Fn(T) -> &'i str) -> Option<T> {
        let given = self.id()?;
        let found = choices.iter().copied().find(|choice| id(*choice) == given);
        found.or_else(|| {
            self.refuse(format!("unknown {what} `{given}`; {}", suggest(&given, choices.iter().copied().map(id))))
        })
    }

    /// A finite number.
    pub fn number(&self) -> Option<f64> {
        let number = match self.value.get_ref() {
            DeValue::Integer(integer) => {
                i64::from_str_radix(integer.as_str(), integer.radix()).ok().map(|integer| integer as f64)
            }
            DeValue::Float(float) => float.as_str().parse().ok(),
            _ => None,
        };
        self.expect(number.filter(|number| number.is_finite()), "a number, without quotes")
    }

    /// A whole number from 1 to `most`.
    pub fn count(&self, most: usize) -> Option<usize> {
        let number = self.number()?;
        self.expect((1..=most).find(|count| *count as f64 == number), &format!("a whole number from 1 to {most}"))
    }

    /// Whether it is an array.
    pub fn is_array(&self) -> bool {
        self.value.get_ref().is_array()
    }

    /// Two numbers, the lower first.
    pub fn range(&self) -> Option<(f64, f64)> {
        let numbers: Vec<f64> = self.items().iter().map(Field::number).collect::<Option<_>>()?;
        let range = <[f64; 2]>::try_from(numbers).ok().filter(|[low, high]| low < high);
        self.expect(range.map(Into::into), "two numbers, the lower first, such as [1, 5]")
    }

    /// `true` or `false`.
    pub fn flag(&self) -> Option<bool> {
        self.expect(self.value.get_ref().as_bool(), "true or false, without quotes")
    }
}
