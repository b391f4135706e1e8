//! The second pass over an utterance that the streaming search is not sure of. Its stages run from the cheapest to the
//! dearest, and stop once the transcript is settled.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, Weak};

use super::confidence::Stage;
use super::grammar::Grammar;
use super::hypothesis::{Fit, agree};
use super::transcript::{OpenText, Transcript};
use super::{Recogniser, writing};
use crate::language::{Break, Language, Role};
use crate::speech::acoustic::{AcousticModel, Size, Stream, Workspace};
use crate::speech::whisper::{GreedyOnly, Whisper};
use crate::speech::{Scores, Word, text_of};
use crate::spotting::Spotted;

/// The most hypotheses that Whisper rescores.
const SHORTLIST: usize = 6;
/// The most of them that may agree with each other.
const ALIKE: usize = 2;

/// A second pass, which improves transcripts. One serves any number of streams and homes.
pub trait SecondPass {
    /// Learns more about `transcript` from its `sound`, until it is settled or nothing more can be learnt.
    fn revise(&mut self, transcript: &mut Transcript, sound: &[f32]);

    /// An unconstrained transcript of `sound`. `None` if it has no model that could give one.
    fn transcribe(&mut self, recogniser: &Arc<Recogniser>, sound: &[f32]) -> Option<String>;
}

/// The larger acoustic model, the Whisper models, and the threads that they run on.
pub struct SecondOpinion {
    /// The fastest first.
    whispers: Vec<Whisper>,
    /// Models that are still being downloaded come this way.
    arrivals: Option<Receiver<Whisper>>,
    /// The recogniser of the home whose words the models have learnt.
    learnt: Weak<Recogniser>,
    /// That home's constraint on Whisper's search, once it has been needed.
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

    /// Adds each model that comes through `arrivals` later, after those that it has.
    pub fn awaiting(self, arrivals: Receiver<Whisper>) -> Self {
        Self { arrivals: Some(arrivals), ..self }
    }

    /// The work that it has done so far.
    pub fn multiply_adds(&self) -> u64 {
        let reheard = self.larger.as_ref().map_or(0, |(_, workspace)| workspace.multiply_adds());
        reheard + self.whispers.iter().map(Whisper::multiply_adds).sum::<u64>()
    }

    /// Takes up any models that have arrived, and prepares all of them for this recogniser's home.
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
            self.learnt = Arc::downgrade(recogniser);
            self.grammar = None;
            self.larger = None;
        }
    }

    fn run_stages(&mut self, transcript: &mut Transcript, sound: &[f32]) {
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
        transcript.rank(Stage::Reheard);

        for whisper in &mut self.whispers {
            if transcript.is_settled() {
                return;
            }
            transcript.no_speech = Some(whisper.listen(sound));
            shortlist(transcript);
            clear_whisper_scores(transcript);
            rescore(transcript, whisper, Stage::Rescored);
            if transcript.is_settled() {
                return;
            }
            let texts = whisper.transcribe(self.grammar.get_or_insert_with(|| Grammar::of_home(home)));
            add_texts(transcript, &texts, &reheard);
            rescore(transcript, whisper, Stage::Searched);
        }
        if let Some(whisper) = self.whispers.last_mut().filter(|_| transcript.needs_open_text()) {
            decode_unconstrained(transcript, whisper, &reheard);
        }
    }
}

/// Gives the transcript its open texts, for which Whisper may use its whole vocabulary.
fn decode_unconstrained(transcript: &mut Transcript, whisper: &mut Whisper, reheard: &Scores) {
    let recogniser = Arc::clone(&transcript.recogniser);
    let outcome = whisper.with_all_tokens(|whisper, no_speech| {
        let texts = with_other_openings(&recogniser.home.language, whisper.transcribe(&GreedyOnly));
        let folded = add_texts(transcript, &texts, reheard);
        let open =
            texts.iter().zip(folded).map(|(text, folded)| OpenText { text: without_call(&recogniser, text), folded });
        transcript.open = open.collect();
        clear_whisper_scores(transcript);
        transcript.no_speech = Some(no_speech);
        rescore(transcript, whisper, Stage::Searched);
        transcript.recover_timer_name();
    });
    if let Err(fault) = outcome {
        tracing::warn!("Whisper may misspell rare words: {fault}");
    }
}

/// Scores from another model, or another vocabulary, cannot be compared with those to come.
fn clear_whisper_scores(transcript: &mut Transcript) {
    for hypothesis in &mut transcript.hypotheses {
        hypothesis.whisper = None;
    }
}

impl SecondPass for SecondOpinion {
    fn revise(&mut self, transcript: &mut Transcript, sound: &[f32]) {
        self.learn(&transcript.recogniser);
        Arc::clone(&self.threads).install(|| self.run_stages(transcript, sound));
    }

    fn transcribe(&mut self, recogniser: &Arc<Recogniser>, sound: &[f32]) -> Option<String> {
        self.learn(recogniser);
        let whisper = self.whispers.first_mut()?;
        self.threads.install(|| {
            whisper.listen(sound);
            whisper.transcribe(&GreedyOnly).pop()
        })
    }
}

/// Whisper's text, and the same with each other likely word in place of its first. Whisper has not heard the wake
/// phrase, so it does not expect a request, and may write "and" for "add".
fn with_other_openings(language: &Language, mut texts: Vec<String>) -> Vec<String> {
    let rest = texts.first().and_then(|text| Some(text.trim().split_once(' ')?.1.to_owned()));
    texts.extend(language.common.openings.iter().filter_map(|word| Some(format!(" {word} {}", rest.as_ref()?))));
    texts
}

/// `text` without an opening wake phrase. A speaker may say one where none is needed, and Assist would not know it.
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

/// Aligns each new hypothesis with the larger acoustic model's `scores`.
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

/// Has Whisper score the hypotheses that it has not scored yet, and ranks them all anew.
fn rescore(transcript: &mut Transcript, whisper: &mut Whisper, stage: Stage) {
    let language = &transcript.recogniser.home.language;
    let unscored: Vec<_> = transcript.hypotheses.iter_mut().filter(|one| one.whisper.is_none()).collect();
    let texts: Vec<String> =
        unscored.iter().map(|one| writing::with_numerals(language, &text_of(&one.words))).collect();
    for (hypothesis, score) in unscored.into_iter().zip(whisper.rescore(&texts)) {
        hypothesis.whisper = Some(score);
    }
    transcript.rank(stage);
}
