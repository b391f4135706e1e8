//! The forward pass, and getting and keeping the model.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use sayso::speech::Scores;
use sayso::speech::acoustic::{AcousticModel, Inventory, Size, Stream};
use sayso::speech::store::Model;
use sayso::speech::whisper::Whisper;

use crate::hub::{Server, respond_in_part};
use crate::rig::*;
use crate::unit::{COMMAND, Unit};

#[derive(serde::Deserialize)]
struct Reference {
    size: String,
    tokens: Vec<u32>,
    end: usize,
    steps: Vec<Vec<(usize, f32)>>,
}

/// `scripts/reference_figures.py` makes the figures, in f32.
#[test]
fn the_forward_pass_agrees_with_the_reference_implementation() {
    let references: Vec<Reference> = serde_json::from_str(include_str!("../audio/reference.json")).unwrap();
    for Reference { size, tokens, end, steps } in references {
        let archive = Model::named(&size, Path::new("")).unwrap().open().unwrap();
        let logits = Whisper::full_window_logits(archive, "en", &recording("command"), &tokens).unwrap();
        assert_eq!(logits.len(), steps.len());
        let mut errors = Vec::new();
        for (logits, want) in logits.iter().zip(&steps) {
            let total = logits[..=end].iter().map(|logit| f64::from(*logit).exp()).sum::<f64>().ln() as f32;
            assert!((logits[want[0].0] - total - want[0].1).abs() < 0.25, "{size}: the best token of {want:?}");
            errors.extend(want.iter().map(|(token, score)| (logits[*token] - total - score).abs()));
        }
        let mean = errors.iter().sum::<f32>() / errors.len() as f32;
        assert!(mean < 0.4, "{size}: log-probabilities are off by {mean} on average");
    }
}

#[derive(serde::Deserialize)]
struct AcousticReference {
    size: String,
    language: String,
    /// The likeliest units of each step, with their log-probabilities less that of the best.
    steps: Vec<Vec<(usize, f32)>>,
}

/// `scripts/acoustic_figures.py` makes the figures, from the weights in f32. The clip outlasts the attention's reach.
#[test]
fn the_streaming_models_agree_with_the_reference_implementation() {
    let references: Vec<AcousticReference> = serde_json::from_str(include_str!("../audio/acoustic.json")).unwrap();
    let mut sound = [recording("command"), recording("talk"), recording("unlock")].concat();
    sound.resize(sound.len() + 3840, 0.0);
    assert_eq!(references.len(), 4);
    for AcousticReference { size, language, steps } in references {
        let model = AcousticModel::shared(if size == "tiny" { Size::Tiny } else { Size::Base });
        let inventory = if language == "en" { Inventory::English } else { Inventory::Mandarin };
        let scores = Stream::new(model.clone(), inventory).with_chunk(8).hear(&sound, &mut model.workspace());
        assert_eq!(scores.steps(), steps.len());
        // Tones are smoothed on purpose.
        let pairs = scores
            .rows()
            .zip(&steps)
            .flat_map(|(row, want)| want.iter().map(move |(unit, score)| (*unit, row[*unit], *score)));
        let errors: Vec<f32> = pairs.filter(|(unit, ..)| *unit < 60).map(|(_, got, want)| (got - want).abs()).collect();
        let mean = errors.iter().sum::<f32>() / errors.len() as f32;
        let agreed = scores.rows().zip(&steps).filter(|(row, want)| row[want[0].0] == 0.0).count();
        assert!(
            mean < 0.2 && agreed * 100 >= steps.len() * 95,
            "{size} {language}: off by {mean}, {agreed} steps agree"
        );
    }
}

#[test]
fn the_streaming_model_keeps_no_memory_for_a_longer_stream() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| {
        use sayso::speech::acoustic::{CHUNK, FRAME, LOOK_AHEAD, LOOK_BACK};
        let model = AcousticModel::shared(Size::Tiny);
        let (mut stream, mut workspace) = (Stream::new(model.clone(), Inventory::English), model.workspace());
        let (chunk, mut scores) = (&recording("talk")[..LOOK_BACK + CHUNK * FRAME + LOOK_AHEAD], Scores::new(40));
        let mut encode = || {
            scores.forget(scores.steps());
            stream.encode(chunk, &mut workspace, &mut scores);
        };
        encode();
        assert_eq!(allocation_counter::measure(|| (0..70).for_each(|_| encode())).count_total, 0);
    });
}

/// A checkpoint in f16 with one head, one layer and 300 tokens.
pub fn toy_checkpoint(file: &str) -> Vec<u8> {
    let mut shapes = vec![("encoder.conv1".to_owned(), vec![64, 8, 3]), ("encoder.conv2".into(), vec![64, 64, 3])];
    for (side, attentions, positions) in
        [("encoder", &["self_attn"][..], 1500), ("decoder", &["self_attn", "encoder_attn"], 448)]
    {
        shapes.extend([
            (format!("{side}.embed_positions"), vec![positions, 64]),
            (format!("{side}.layer_norm"), vec![64]),
        ]);
        let mut parts = vec![
            ("fc1".to_owned(), vec![256, 64]),
            ("fc2".into(), vec![64, 256]),
            ("final_layer_norm".into(), vec![64]),
        ];
        for attention in attentions {
            parts.extend(["q", "k", "v", "out"].map(|part| (format!("{attention}.{part}_proj"), vec![64, 64])));
            parts.push((format!("{attention}_layer_norm"), vec![64]));
        }
        shapes.extend(parts.into_iter().map(|(name, shape)| (format!("{side}.layers.0.{name}"), shape)));
    }
    shapes.push(("decoder.embed_tokens".into(), vec![300, 64]));
    let data: Vec<u8> = (0..96_000).flat_map(|i| half::f16::from_f32((i as f32).sin() / 8.0).to_le_bytes()).collect();
    let view = |shape: Vec<usize>| {
        safetensors::tensor::TensorView::new(
            safetensors::Dtype::F16,
            shape.clone(),
            &data[..2 * shape.iter().product::<usize>()],
        )
        .unwrap()
    };
    let tensors = shapes.into_iter().flat_map(|(name, shape)| {
        [(format!("model.{name}.bias"), view(vec![shape[0]])), (format!("model.{name}.weight"), view(shape))]
    });
    match file {
        "config.json" => br#"{"d_model":64,"encoder_layers":1,"decoder_layers":1,"encoder_attention_heads":1,"num_mel_bins":8,"vocab_size":300}"#.to_vec(),
        "generation_config.json" => br#"{"decoder_start_token_id":291,"eos_token_id":290,"no_timestamps_token_id":295,"suppress_tokens":[]}"#.to_vec(),
        "vocab.json" => br#"{"a":0,"b":1}"#.to_vec(),
        _ => safetensors::serialize(tensors, None).unwrap(),
    }
}

/// A mirror that gives no checksums.
fn mirror(cut_off: bool) -> String {
    let sent = if cut_off { 1000 } else { usize::MAX };
    Server::start(move |request, stream| respond_in_part(stream, 200, "", &toy_checkpoint(request.file()), sent)).url()
}

#[test]
fn a_unit_with_no_cache_obeys_at_once_and_takes_up_whisper_when_the_hub_is_back() {
    let (broker, folder) = (Mosquitto::start(free_port(), ""), tempfile::tempdir().unwrap());
    let is_up = Arc::new(AtomicBool::new(false));
    let hub = Server::start({
        let is_up = Arc::clone(&is_up);
        move |request, stream| match is_up.load(SeqCst) {
            true => respond_in_part(stream, 200, "", &toy_checkpoint(request.file()), usize::MAX),
            false => respond_in_part(stream, 503, "", &[], usize::MAX),
        }
    });
    let settings = format!(
        "unit = 'test'\nhome = {:?}\nmodel = 'hf:toy/whisper'\naudio = {{ input = 'stdin', output = 'none' }}\nmqtt.url = '{}'",
        example_home(),
        broker.url()
    );
    std::fs::write(folder.path().join("sayso.toml"), settings).unwrap();
    let (mut subscriber, mut run) = (broker.subscribe(), sayso());
    run.arg("run").current_dir(&folder).env("HOME", folder.path()).env("SAYSO_CACHE", folder.path());
    let process = Process::start(run.env("HF_ENDPOINT", hub.url()).env("NO_PROXY", "127.0.0.1").stdin(Stdio::piped()));
    let mut unit = Unit { process, folder };

    subscriber.await_line("until Whisper is ready");
    subscriber.await_line("sayso/test/status online");
    unit.hear(&lamp_command());
    assert_eq!(subscriber.message(COMMAND)["device"], "reading_lamp");
    is_up.store(true, SeqCst);
    unit.process.expect("int8 is ready");
    subscriber.expect(r#""problem":null"#);
}

#[test]
fn a_cut_off_download_and_a_damaged_cache_are_named_and_mended() {
    let cache = tempfile::tempdir().unwrap();
    let run = |endpoint: &str, words: &[&str]| {
        let mut command = sayso();
        command.args(words).env("SAYSO_CACHE", cache.path()).env("HF_ENDPOINT", endpoint).env("NO_PROXY", "127.0.0.1");
        command
    };
    let (prepare, recording) = (["model", "hf:toy/whisper"], in_project("tests/audio/command.ogg"));
    let hear = ["hear", "--json", "--no-wake", "--model", "hf:toy/whisper", recording.to_str().unwrap()];
    let files = || std::fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let nowhere = format!("http://127.0.0.1:{}", free_port());

    assert!(failure(&mut run(&nowhere, &prepare)).contains("HF_ENDPOINT"));
    assert!(failure(&mut run(&mirror(true), &prepare)).contains("was cut off after 1000 bytes"));
    assert!(files().is_empty());
    assert!(run(&mirror(false), &prepare).status().unwrap().success());
    assert_eq!(results(&mut run(&nowhere, &hear))[0]["outcome"], "act");

    let [file] = &files()[..] else { panic!("{:?}", files()) };
    let mut bytes = std::fs::read(file).unwrap();
    bytes[5000] ^= 1;
    std::fs::write(file, bytes).unwrap();
    assert!(failure(&mut run(&nowhere, &hear)).contains("is damaged"));
    assert!(run(&mirror(false), &prepare).status().unwrap().success());
    assert_eq!(results(&mut run(&nowhere, &hear)).len(), 1);
}

#[test]
fn a_folder_serves_as_a_model_unless_its_weights_are_cut_off() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for file in ["config.json", "generation_config.json", "vocab.json"] {
        std::fs::write(folder.path().join(file), toy_checkpoint(file)).unwrap();
    }
    let mut prepare = sayso();
    prepare.arg("model").arg(folder.path()).env("SAYSO_CACHE", cache.path());
    assert!(failure(&mut prepare).contains("model.safetensors"));
    let weights = toy_checkpoint("model.safetensors");
    std::fs::write(folder.path().join("model.safetensors"), &weights[..weights.len() - 1]).unwrap();
    assert!(failure(&mut prepare).contains("cut off"));
    std::fs::write(folder.path().join("model.safetensors"), weights).unwrap();
    assert!(String::from_utf8_lossy(&prepare.output().unwrap().stdout).contains("width 64, 1 encoder"));
}

/// A folder that holds the toy checkpoint.
pub fn toy_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in ["config.json", "generation_config.json", "vocab.json", "model.safetensors"] {
        std::fs::write(folder.path().join(file), toy_checkpoint(file)).unwrap();
    }
    folder
}

#[test]
fn a_full_disk_or_a_kill_in_mid_write_leaves_the_cache_as_it_was() {
    let (folder, cache) = (toy_folder(), tempfile::tempdir().unwrap());
    let prepare = |mut command: std::process::Command| {
        command.arg("model").arg(folder.path()).env("SAYSO_CACHE", cache.path());
        command
    };
    let files = || std::fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    assert_eq!(prepare(sayso_on_small_disk(Overflow::Kills)).status().unwrap().code(), None);
    assert!(prepare(sayso()).status().unwrap().success());
    let [file] = &files()[..] else { panic!("{:?}", files()) };
    let whole = std::fs::read(file).unwrap();

    // Newer weights have the cache prepared again.
    let weights = std::fs::File::options().write(true).open(folder.path().join("model.safetensors")).unwrap();
    weights.set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(9)).unwrap();
    assert_eq!(prepare(sayso_on_small_disk(Overflow::Kills)).status().unwrap().code(), None);
    let message = failure(&mut prepare(sayso_on_small_disk(Overflow::Fails)));
    assert!(message.contains("File too large") && message.contains(cache.path().to_str().unwrap()), "{message}");
    assert!(files().len() == 1 && std::fs::read(file).unwrap() == whole);
    assert!(failure(prepare(sayso()).env("SAYSO_CACHE", "/proc/sayso")).contains("/proc/sayso"));
}
