//! Fits the SVMs with smartcore, exports them, and turns their decision values into probabilities.

use std::collections::BTreeMap;

use serde::Deserialize;
use smartcore::decomposition::pca::{PCA, PCAParameters};
use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::svm::Kernels;
use smartcore::svm::svc::{SVC, SVCParameters};

use super::TrainError;
use crate::affect::features::{FEATURES, Features};
use crate::affect::svm::{COMPONENTS, GAMMA, Graders, LENGTH, MACHINES};
use crate::prosody::mean_and_spread;

/// The cost of a training error.
const C: f64 = 1.5;

/// Features, and the level of each dimension.
pub type Example = (Features, [i8; 3]);

/// The fields of a serialised `SVC`, which has no other way to show them.
#[derive(Deserialize)]
struct Exported {
    instances: Vec<Vec<f64>>,
    w: Vec<f64>,
    b: f64,
}

fn fault(error: &dyn ToString) -> TrainError {
    TrainError::Svm(error.to_string())
}

/// From features to the principal components of the standardised ones, each divided by the root of its spread, and
/// scaled to the points' usual [`LENGTH`].
fn projection(examples: &[Example]) -> Result<Vec<f32>, TrainError> {
    let spread = |at: usize| mean_and_spread(examples.iter().map(|(features, _)| features[at])).1.max(1e-6);
    let spreads: Vec<f32> = (0..FEATURES).map(spread).collect();
    let standardised = |(features, _): &Example| {
        features.iter().zip(&spreads).map(|(value, spread)| f64::from(value / spread)).collect()
    };
    let rows = DenseMatrix::from_2d_vec(&examples.iter().map(standardised).collect()).map_err(|error| fault(&error))?;
    let pca = PCA::fit(&rows, PCAParameters::default().with_n_components(COMPONENTS)).map_err(|error| fault(&error))?;
    let points = pca.transform(&rows).map_err(|error| fault(&error))?;
    let values =
        |component: usize| (0..examples.len()).map(|row| *points.get((row, component)) as f32).collect::<Vec<_>>();
    let deviations: Vec<f32> = (0..COMPONENTS).map(|at| mean_and_spread(values(at).into_iter()).1).collect();
    let length = deviations.iter().sum::<f32>().sqrt();
    let weight = |component: usize, at: usize| {
        *pca.components().get((at, component)) as f32 / (deviations[component].sqrt() * spreads[at])
    };
    Ok((0..COMPONENTS * FEATURES).map(|at| weight(at / FEATURES, at % FEATURES) * LENGTH / length).collect())
}

/// Uncalibrated machines, each checked against smartcore's own decision values.
pub fn fit(examples: &[Example], seed: u64) -> Result<Graders, TrainError> {
    let mut graders = Graders { projection: projection(examples)?, ..Graders::default() };
    let rows: Vec<Vec<f64>> =
        examples.iter().map(|(features, _)| graders.project(features).map(f64::from).into()).collect();
    let points = DenseMatrix::from_2d_vec(&rows).map_err(|error| fault(&error))?;
    let probes = DenseMatrix::from_2d_vec(&rows[..rows.len().min(50)].to_vec()).map_err(|error| fault(&error))?;

    let (mut support, mut wanted) = (BTreeMap::<Vec<i8>, [f32; MACHINES]>::new(), Vec::new());
    for machine in 0..MACHINES {
        let classes: Vec<i32> = examples
            .iter()
            .map(|(_, levels)| if levels[machine / 3] + 1 == (machine % 3) as i8 { 1 } else { -1 })
            .collect();
        let kernel = Kernels::rbf().with_gamma(f64::from(GAMMA));
        let parameters = SVCParameters::default().with_c(C).with_kernel(kernel).with_epoch(1).with_seed(Some(seed));
        let fitted = SVC::fit(&points, &classes, &parameters).map_err(|error| fault(&error))?;
        wanted.push(fitted.decision_function(&probes).map_err(|error| fault(&error))?);
        let exported: Exported =
            serde_json::to_value(&fitted).and_then(serde_json::from_value).map_err(|error| fault(&error))?;
        for (vector, weight) in exported.instances.iter().zip(exported.w).filter(|(_, weight)| *weight != 0.0) {
            support.entry(vector.iter().map(|value| *value as i8).collect()).or_default()[machine] += weight as f32;
        }
        graders.bias.push(exported.b as f32);
    }
    (graders.vectors, graders.weights) =
        (support.keys().flatten().copied().collect(), support.values().flatten().copied().collect());
    let agrees = |probe: usize| {
        graders
            .decisions(&examples[probe].0)
            .iter()
            .zip(&wanted)
            .all(|(got, want)| (f64::from(*got) - want[probe]).abs() < 1e-2)
    };
    if (0..wanted[0].len()).all(agrees) {
        Ok(graders)
    } else {
        Err(fault(&"the exported machines do not give smartcore's decision values"))
    }
}

/// Logistic regression from each dimension's decision values to its levels, with the levels weighted equally.
pub fn calibrate(graders: &mut Graders, examples: &[([f32; MACHINES], [i8; 3])]) {
    graders.calibration = vec![0.0; 4 * MACHINES];
    for dimension in 0..3 {
        let counts =
            [-1, 0, 1].map(|level| examples.iter().filter(|(_, levels)| levels[dimension] == level).count() as f32);
        for _ in 0..1500 {
            let mut gradient = [0.0; 12];
            for (decisions, levels) in examples {
                let (chances, truth) = (graders.probabilities(decisions, dimension), (levels[dimension] + 1) as usize);
                for (at, gradient) in gradient.iter_mut().enumerate() {
                    let input = if at % 4 == 3 { 1.0 } else { decisions[3 * dimension + at % 4] };
                    *gradient +=
                        (chances[at / 4] - f32::from(u8::from(at / 4 == truth))) * input / (3.0 * counts[truth]);
                }
            }
            graders.calibration[12 * dimension..]
                .iter_mut()
                .zip(gradient)
                .for_each(|(weight, gradient)| *weight -= 0.5 * (gradient + 1e-3 * *weight));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exported_machines_reproduce_smartcore_and_grade_what_they_were_taught() {
        let mut rng = fastrand::Rng::with_seed(1);
        let example = |index: usize| {
            let levels = [1, 3, 9].map(|period| (index / period % 3) as i8 - 1);
            (std::array::from_fn(|at| f32::from(levels[at % 3]) + rng.f32()), levels)
        };
        let examples: Vec<Example> = (0..162).map(example).collect();
        let (taught, unseen) = examples.split_at(108);
        let mut graders = fit(taught, 1).unwrap();
        let decisions: Vec<_> =
            taught.iter().map(|(features, levels)| (graders.decisions(features), *levels)).collect();
        calibrate(&mut graders, &decisions);
        graders.commanding = 0.7;
        for (features, levels) in unseen {
            let got = graders.grade(features).map(|grade| grade.level);
            assert_eq!((&got[..2], got[2] == 1), (&levels[..2], *levels == [-1, 1, 1]));
        }
    }
}
