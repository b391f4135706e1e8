//! One value of a file, with getters that report what is wrong with it.

use std::cell::RefCell;
use std::path::Path;

use toml::Spanned;
use toml::de::DeValue;
use unicode_normalization::UnicodeNormalization;

use super::faults::Fault;
use super::ids::{normal_id, suggest};

/// The faults that have been found in the file at `path`.
pub(super) struct FaultLog<'a> {
    pub path: &'a Path,
    pub faults: RefCell<Vec<Fault>>,
}

/// A value of the file, with its key and place. A getter that returns nothing has reported why.
#[derive(Clone)]
pub struct Field<'a> {
    log: &'a FaultLog<'a>,
    /// Its key, as [`normal_id`] gives it.
    pub key: String,
    /// Its key, as the user wrote it.
    pub written_key: &'a str,
    /// Its offset in the file, in bytes. The root has none.
    at: Option<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Field<'a> {
    pub(super) fn root(log: &'a FaultLog<'a>, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { log, key: String::new(), written_key: "", at: None, value }
    }

    /// Reports a fault at this field's line.
    pub fn fault(&self, message: impl Into<String>) {
        self.log.faults.borrow_mut().push((self.at, message.into()));
    }

    /// Reports a fault, and gives nothing in place of the value.
    pub fn refuse<T>(&self, message: impl Into<String>) -> Option<T> {
        self.fault(message);
        None
    }

    /// The folder that paths in the file are relative to.
    pub fn folder(&self) -> &'a Path {
        self.log.path.parent().unwrap_or(Path::new(""))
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
            log: self.log,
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

    /// A string, trimmed and in Unicode's composed form (NFC).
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
