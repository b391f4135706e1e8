//! The revisions and checksums of the sizes that Sayso uses by default.

use super::checksum::Checksum;
use crate::speech::whisper::checkpoint::{CONFIG, GENERATION, TOKENIZER, VOCABULARY, WEIGHTS};

/// A repository at one commit, with the SHA-256 of its files.
pub struct Pinned {
    repository: &'static str,
    pub revision: &'static str,
    config: &'static str,
    generation: &'static str,
    weights: &'static str,
}

/// The sizes share these two files.
const VOCABULARY_SHA256: &str = "8f680bba319e01a653d2e8a5dbc17a9157179e0576e6ce74ce0c06356c6e24f9";
const TOKENIZER_SHA256: &str = "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566";

const PINNED: [Pinned; 3] = [
    Pinned {
        repository: "openai/whisper-tiny",
        revision: "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        config: "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98",
        generation: "a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512",
        weights: "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    },
    Pinned {
        repository: "openai/whisper-base",
        revision: "e37978b90ca9030d5170a5c07aadb050351a65bb",
        config: "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1",
        generation: "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4",
        weights: "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    },
    Pinned {
        repository: "openai/whisper-small",
        revision: "973afd24965f72e36ca33b3055d56a652f456b4d",
        config: "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4",
        generation: "71565b8ef50d0bf7a1193ed4bbed195b94e70c18894d81bba2f1233dcec3ab53",
        weights: "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    },
];

impl Pinned {
    pub fn find(repository: &str) -> Option<&'static Self> {
        PINNED.iter().find(|pinned| pinned.repository.eq_ignore_ascii_case(repository))
    }

    pub fn checksum(&self, file: &str) -> Option<Checksum> {
        Checksum::parse(match file {
            CONFIG => self.config,
            GENERATION => self.generation,
            WEIGHTS => self.weights,
            VOCABULARY => VOCABULARY_SHA256,
            TOKENIZER => TOKENIZER_SHA256,
            _ => return None,
        })
    }
}
