//! Made-up acoustic scores, through the search, spotting, the confidence and deciding.

use std::sync::Arc;

use sayso::decide::Decider;
use sayso::home::{Home, States};
use sayso::language::Dictionary;
use sayso::parse::Parse;
use sayso::recognition::{Method, Recogniser, Situation, Transcript, Verdict};
use sayso::report::Report;
use sayso::schedule::Clock;
use sayso::speech::Scores;

use crate::rig::in_project;

/// Steps for each word.
const SLOT: usize = 18;

/// Scores in which each text can be heard, word for word at the same times, for this cost in each of its units.
fn sound_of(home: &Home, texts: &[(&str, f32)]) -> Scores {
    let (units, mut dictionary) = (home.language.inventory().units(), Dictionary::new(&home.language));
    let words = texts.iter().map(|(text, _)| text.split(' ').count()).max().unwrap();
    let mut steps = vec![vec![-12.0f32; units]; words * SLOT];
    for (text, cost) in texts {
        let mut said = vec![0; steps.len()];
        for (slot, word) in said.chunks_mut(SLOT).zip(text.split(' ')) {
            let way = dictionary.phrase(&home.language.fold(word)).swap_remove(0);
            way.iter().enumerate().for_each(|(at, unit)| slot[at * SLOT / way.len()] = usize::from(*unit));
        }
        for (step, unit) in steps.iter_mut().zip(said) {
            step[unit] = step[unit].max(-cost);
        }
    }
    let mut scores = Scores::new(units);
    steps.iter().for_each(|step| scores.push(step));
    scores
}

/// The commands, or the reason for none, after `earlier` was typed. There is no second opinion.
fn hear(home: Home, earlier: &str, texts: &[(&str, f32)], state: Option<(&str, &str)>) -> String {
    let recogniser = Recogniser::new(Arc::new(home), Method::Held);
    let (home, mut states) = (&recogniser.home, States::default());
    state.inspect(|(device, state)| states.set(home, device, state).unwrap());
    let (room, mut decider) = (home.find_room("hall"), Decider::new(Arc::clone(home)));
    let situation = Situation {
        decider: decider.clone(),
        states: Arc::new(states),
        room,
        time: (0.0, 0.0),
        woke: true,
        now: Clock::default().now(),
    };
    decider.decide(&Parse::new(home, &recogniser.spotter.spot_text(earlier).keywords), true, situation.context());
    let (scores, situation) = (sound_of(home, texts), Situation { decider: decider.clone(), ..situation });
    let heard = Transcript::new(&recogniser, scores.clone(), &recogniser.search(&scores), situation.clone()).unwrap();
    let decision = decider.decide(&heard.parse, heard.verdict() == Verdict::Accept, situation.context());
    Report::new(home, &situation.states, &heard.spotted, &heard.parse, decision.unwrap(), 0.0).gist()
}

fn house() -> Home {
    Home::load(&in_project("tests/sentences/house-en.toml")).unwrap()
}

#[test]
fn a_clear_reading_is_acted_on_and_a_tie_is_asked_about_unless_a_state_settles_it() {
    let (on, off) = ("turn the foyer lamp on", "turn the foyer lamp off");
    let rows: [(&[_], _, _); 6] = [
        (&[(on, 0.0)], None, "foyer_lamp:on"),
        (&[(on, 0.0), (off, 0.0)], None, "low_confidence"),
        (&[(on, 0.0), (off, 0.0)], Some("on"), "foyer_lamp:off"),
        (&[(on, 0.0), (off, 0.0)], Some("off"), "foyer_lamp:on"),
        (&[(on, 0.0), (off, 8.0)], Some("on"), "foyer_lamp:on"),
        (&[("foyer lamp to forty percent", 0.0), ("foyer lamp to fifty percent", 0.0)], None, "low_confidence"),
    ];
    for (texts, state, want) in rows {
        assert_eq!(hear(house(), "", texts, state.map(|state| ("foyer_lamp", state))), want, "{texts:?} {state:?}");
    }
}

#[test]
fn what_was_said_does_not_depend_on_whether_it_is_possible() {
    let rows = [
        ("turn the kettle up", "turn the kettle off", "unsupported"),
        ("turn on the basement lights", "turn on the bathroom lights", "unknown_name"),
    ];
    for (said, possible, want) in rows {
        assert_eq!(hear(house(), "", &[(said, 0.0), (possible, 5.0)], None), want, "{said}");
    }
}

#[test]
fn a_yes_releases_a_guard_only_if_nothing_else_sounds_as_likely() {
    let answer = |texts: &[_]| hear(Home::example("en"), "unlock the front door", texts, None);
    assert_eq!(answer(&[("yes please", 0.0)]), "front_door:unlock");
    for rival in ["no thanks", "never mind", "yes later"] {
        assert_ne!(answer(&[("yes please", 0.0), (rival, 0.0)]), "front_door:unlock", "{rival}");
    }
}

#[test]
fn names_that_no_dictionary_has_are_heard_in_both_languages() {
    let rows = [
        ("en", "Zorblat uplighter 2", "switch on the zorblat uplighter two"),
        ("zh", "长虹音乐灯", "打开 长虹 音乐 灯"),
    ];
    for (language, name, said) in rows {
        let text = format!("language = '{language}'\ndevices.own = {{ kind = 'light', names = ['{name}'] }}");
        assert_eq!(hear(Home::parse("home.toml".as_ref(), &text).unwrap(), "", &[(said, 0.0)], None), "own:on");
    }
}

#[test]
fn hypotheses_that_mean_the_same_outvote_a_likelier_one_and_the_rescan_mends_word_boundaries() {
    let recogniser = Recogniser::new(Arc::new(house()), Method::Held);
    let (spotter, home) = (&recogniser.spotter, &recogniser.home);
    let meanings =
        |text: &str| spotter.spot_text(text).keywords.iter().map(|one| one.meaning(home)).collect::<Vec<_>>();
    assert_eq!(meanings("kit chen blind open"), meanings("kitchen blind open"));
    let [on, off, out] = ["kettle on", "kettle off", "kettle um off"].map(|text| spotter.spot_text(text));
    let won = spotter.vote(&[(&on, 0.0), (&off, -0.2), (&out, -0.3)]);
    assert_eq!(won.keywords.last().unwrap().units, ["off"]);
}
