//! The `ids!` macro.

/// Declares an enum whose variants have ids in files and messages.
macro_rules! ids {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $id:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[doc = concat!("`", $id, "`")] #[serde(rename = $id)] $variant),*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in files and messages.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id),* }
            }

            /// The variant with this name.
            #[allow(dead_code, reason = "some are only written")]
            pub fn from_id(id: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.id() == id)
            }
        }
    };
}
pub(crate) use ids;
