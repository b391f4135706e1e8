//! Second opinions on an utterance that the streaming search is not sure of, the cheapest first.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, Weak};

use super::confidence::Stage;
use super::grammar::Grammar;
use super::hypothesis::{Fit, agree};
use super::{Recogniser, Transcript, writing};
use crate::language::{Break, Language, Role};
use crate::speech::acoustic::{AcousticModel, Size, Stream, Workspace};
use crate::speech::whisper::{FreePathOnly, Whisper};
use crate::speech::{Scores, Word, text_of};
use crate::spotting::Spotted;

/// The most hypotheses that Whisper rescores, and the most of them that come to the same.
const SHORTLIST: usize = 6;
const ALIKE: usize = 2;

/// Improves transcripts. One serves any number of streams and homes.
pub trait Reviser {
    /// Learns more about `transcript` from its `sound`, until it is settled or nothing more can be learnt.
    fn revise(&mut self, transcript: &mut Transcript, sound: &[f32]);

    /// Whatever words it hears in `sound`. `None` if it has no model that could tell.
    fn transcribe(&mut self, recogniser: &Arc<Recogniser>, sound: &[f32]) -> Option<String>;
}

/// The larger acoustic model, the Whisper models, and the threads that they run on.
pub struct SecondOpinion {
    /// The fastest first.
    whispers: Vec<Whisper>,
    /// Models that are still being downloaded come this way.
    arrivals: Option<Receiver<Whisper>>,
    /// The home whose words the models have learnt, and the constraint on their search, once it has been needed.
    learnt: Weak<Recogniser>,
    grammar: Option<Grammar>,
    threads: Arc<rayon::ThreadPool>,
    /// The larger acoustic model, once it has been needed.
    larger: Option<(Stream, Workspace)>,
}

impl SecondOpinion {
    /// With no number of `threads`, it uses every core.
    pub fn new(whispers: Vec<Whisper>, threads: Option<usize>) -> std::io::Result<Self> {
        let threads =
            rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).thread_name(|_| "whisper".to_owned());
        let threads = Arc::new(threads.build().map_err(std::io::Error::other)?);
        Ok(Self { whispers, arrivals: None, learnt: Weak::new(), grammar: None, threads, larger: None })
    }

    /// It takes up each model that comes through `arrivals`, after those that it has.
    pub fn awaiting(self, arrivals: Receiver<Whisper>) -> Self {
        Self { arrivals: Some(arrivals), ..self }
    }

    /// The work that it has done so far.
    pub fn multiply_adds(&self) -> u64 {
        let reheard = self.larger.as_ref().map_or(0, |(_, workspace)| workspace.multiply_adds());
        reheard + self.whispers.iter().map(Whisper::multiply_adds).sum::<u64>()
    }

    fn learn(&mut self, recogniser: &Arc<Recogniser>) {
        for arrived in self.arrivals.iter().flat_map(Receiver::try_iter) {
            self.whispers.push(arrived);
            self.learnt = Weak::new();
        }
        if self.learnt.as_ptr() != Arc::as_ptr(recogniser) {
            let words = recogniser.home.lexicon.words();
            for fault in self.whispers.iter_mut().filter_map(|whisper| whisper.learn(&words).err()) {
                tracing::warn!("Whisper may misspell new names: {fault}");
            }
            (self.learnt, self.grammar, self.larger) = (Arc::downgrade(recogniser), None, None);
        }
    }

    fn ask_in_turn(&mut self, transcript: &mut Transcript, sound: &[f32]) {
        let recogniser = Arc::clone(&transcript.recogniser);
        let (home, language) = (&recogniser.home, &recogniser.home.language);
        let (stream, workspace) = self.larger.get_or_insert_with(|| {
            let model = AcousticModel::shared(Size::Base);
            let workspace = model.workspace();
            (Stream::new(model, language.inventory()), workspace)
        });
        let reheard = stream.hear(sound, workspace);
        transcript.add(&recogniser.search(&reheard));
        rehear(transcript, &reheard);
        transcript.judge(Stage::Reheard);

        for whisper in &mut self.whispers {
            if transcript.is_settled() {
                return;
            }
            transcript.no_speech = Some(whisper.listen(sound));
            shortlist(transcript);
            transcript.hypotheses.iter_mut().for_each(|hypothesis| hypothesis.whisper = None);
            rescore(transcript, whisper, Stage::Rescored);
            if transcript.is_settled() {
                return;
            }
            let texts = whisper.transcribe(self.grammar.get_or_insert_with(|| Grammar::of_home(home)));
            add_texts(transcript, &texts, &reheard);
            rescore(transcript, whisper, Stage::Searched);
        }
        if let Some(whisper) = self.whispers.last_mut().filter(|_| transcript.needs_every_word()) {
            let taken = whisper.with_all_tokens(|whisper, no_speech| {
                let texts = with_other_openings(language, whisper.transcribe(&FreePathOnly));
                let folded = add_texts(transcript, &texts, &reheard);
                transcript.open = texts.iter().map(|text| without_call(&recogniser, text)).zip(folded).collect();
                transcript.hypotheses.iter_mut().for_each(|hypothesis| hypothesis.whisper = None);
                transcript.no_speech = Some(no_speech);
                rescore(transcript, whisper, Stage::Searched);
                transcript.take_name();
            });
            taken.unwrap_or_else(|fault| tracing::warn!("Whisper may misspell rare words: {fault}"));
        }
    }
}

impl Reviser for SecondOpinion {
    fn revise(&mut self, transcript: &mut Transcript, sound: &[f32]) {
        self.learn(&transcript.recogniser);
        Arc::clone(&self.threads).install(|| self.ask_in_turn(transcript, sound));
    }

    fn transcribe(&mut self, recogniser: &Arc<Recogniser>, sound: &[f32]) -> Option<String> {
        self.learn(recogniser);
        let whisper = self.whispers.first_mut()?;
        self.threads.install(|| {
            whisper.listen(sound);
            whisper.transcribe(&FreePathOnly).pop()
        })
    }
}

/// Whisper's text, and the same with each other likely word in place of its first. It has not heard the wake
/// phrase, so it takes the sentence for a scrap of any talk, and "add" for "and".
fn with_other_openings(language: &Language, mut texts: Vec<String>) -> Vec<String> {
    let rest = texts.first().and_then(|text| Some(text.trim().split_once(' ')?.1.to_owned()));
    texts.extend(language.common.openings.iter().filter_map(|word| Some(format!(" {word} {}", rest.as_ref()?))));
    texts
}

/// Where no wake phrase is needed, the speaker may say one all the same. Another agent would not know it.
fn without_call(Recogniser { home, spotter, .. }: &Recogniser, text: &str) -> String {
    match &spotter.segment(&[Word { text: text.to_owned(), ..Word::default() }])[..] {
        [call, rest @ ..] if call.roles(home).has(Role::Wake) && call.after != Break::None && !rest.is_empty() => {
            Spotted { keywords: rest.to_vec(), notes: Vec::new() }.text()
        }
        _ => text.to_owned(),
    }
}

/// Adds Whisper's texts as hypotheses, and returns the folded units of each.
fn add_texts(transcript: &mut Transcript, texts: &[String], reheard: &Scores) -> Vec<String> {
    let recogniser = Arc::clone(&transcript.recogniser);
    let Recogniser { home, spotter, .. } = &*recogniser;
    let in_words =
        |text: &String| writing::in_words(home, &spotter.segment(&[Word { text: text.clone(), ..Word::default() }]));
    let others = texts.first().map(|text| writing::other_numerals(text)).unwrap_or_default();
    let readings: Vec<_> = texts.iter().chain(&others).map(in_words).collect();
    transcript.add(&readings);
    rehear(transcript, reheard);
    readings.iter().map(|terms| home.language.fold(&terms.join(" ")).concat()).collect()
}

fn rehear(transcript: &mut Transcript, scores: &Scores) {
    for hypothesis in transcript.hypotheses.iter_mut().filter(|one| one.reheard.is_none()) {
        hypothesis.reheard = Some(hypothesis.chain.align(scores).as_ref().map_or(Fit::NONE, Fit::of));
    }
}

/// Keeps the best hypotheses, with few of any one meaning.
fn shortlist(transcript: &mut Transcript) {
    for hypothesis in std::mem::take(&mut transcript.hypotheses) {
        let kept = &mut transcript.hypotheses;
        let alike = kept.iter().filter(|other| agree(other.decision.as_ref(), hypothesis.decision.as_ref())).count();
        if kept.len() < SHORTLIST && alike < ALIKE {
            kept.push(hypothesis);
        }
    }
}

/// Has Whisper score the hypotheses that it has not, and judges them anew.
fn rescore(transcript: &mut Transcript, whisper: &mut Whisper, stage: Stage) {
    let language = &transcript.recogniser.home.language;
    let unscored: Vec<_> = transcript.hypotheses.iter_mut().filter(|one| one.whisper.is_none()).collect();
    let texts: Vec<String> =
        unscored.iter().map(|one| writing::with_numerals(language, &text_of(&one.words))).collect();
    unscored.into_iter().zip(whisper.rescore(&texts)).for_each(|(hypothesis, score)| hypothesis.whisper = Some(score));
    transcript.judge(stage);
}
