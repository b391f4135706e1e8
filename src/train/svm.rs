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
use crate::affect::svm::{COMPONENTS, Classifiers, GAMMA, MACHINES, POINT_LENGTH};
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

/// Whether an example with these levels is in the class that `machine` detects.
pub fn is_positive(machine: usize, levels: &[i8; 3]) -> bool {
    levels[machine / 3] + 1 == (machine % 3) as i8
}

fn svm_error(error: &dyn ToString) -> TrainError {
    TrainError::Svm(error.to_string())
}

/// The matrix from features to points. It standardises the features, takes their principal components, divides each by
/// the square root of its standard deviation, and scales the result to [`POINT_LENGTH`].
fn projection(examples: &[Example]) -> Result<Vec<f32>, TrainError> {
    let spread = |at: usize| mean_and_spread(examples.iter().map(|(features, _)| features[at])).1.max(1e-6);
    let spreads: Vec<f32> = (0..FEATURES).map(spread).collect();
    let standardised = |(features, _): &Example| {
        features.iter().zip(&spreads).map(|(value, spread)| f64::from(value / spread)).collect()
    };
    let rows =
        DenseMatrix::from_2d_vec(&examples.iter().map(standardised).collect()).map_err(|error| svm_error(&error))?;
    let pca =
        PCA::fit(&rows, PCAParameters::default().with_n_components(COMPONENTS)).map_err(|error| svm_error(&error))?;
    let points = pca.transform(&rows).map_err(|error| svm_error(&error))?;
    let values =
        |component: usize| (0..examples.len()).map(|row| *points.get((row, component)) as f32).collect::<Vec<_>>();
    let deviations: Vec<f32> = (0..COMPONENTS).map(|at| mean_and_spread(values(at).into_iter()).1).collect();
    let length = deviations.iter().sum::<f32>().sqrt();
    let weight = |component: usize, at: usize| {
        *pca.components().get((at, component)) as f32 / (deviations[component].sqrt() * spreads[at])
    };
    Ok((0..COMPONENTS * FEATURES).map(|at| weight(at / FEATURES, at % FEATURES) * POINT_LENGTH / length).collect())
}

/// Fits the machines, without calibration. The export is checked against smartcore's own decision values.
pub fn fit(examples: &[Example], seed: u64) -> Result<Classifiers, TrainError> {
    let mut classifiers = Classifiers { projection: projection(examples)?, ..Classifiers::default() };
    let rows: Vec<Vec<f64>> =
        examples.iter().map(|(features, _)| classifiers.project(features).map(f64::from).into()).collect();
    let points = DenseMatrix::from_2d_vec(&rows).map_err(|error| svm_error(&error))?;
    let probes = DenseMatrix::from_2d_vec(&rows[..rows.len().min(50)].to_vec()).map_err(|error| svm_error(&error))?;

    let (mut support, mut expected) = (BTreeMap::<Vec<i8>, [f32; MACHINES]>::new(), Vec::new());
    for machine in 0..MACHINES {
        let classes: Vec<i32> =
            examples.iter().map(|(_, levels)| if is_positive(machine, levels) { 1 } else { -1 }).collect();
        let kernel = Kernels::rbf().with_gamma(f64::from(GAMMA));
        let parameters = SVCParameters::default().with_c(C).with_kernel(kernel).with_epoch(1).with_seed(Some(seed));
        let fitted = SVC::fit(&points, &classes, &parameters).map_err(|error| svm_error(&error))?;
        expected.push(fitted.decision_function(&probes).map_err(|error| svm_error(&error))?);
        let exported: Exported =
            serde_json::to_value(&fitted).and_then(serde_json::from_value).map_err(|error| svm_error(&error))?;
        for (vector, weight) in exported.instances.iter().zip(exported.w).filter(|(_, weight)| *weight != 0.0) {
            support.entry(vector.iter().map(|value| *value as i8).collect()).or_default()[machine] += weight as f32;
        }
        classifiers.bias.push(exported.b as f32);
    }
    classifiers.vectors = support.keys().flatten().copied().collect();
    classifiers.weights = support.values().flatten().copied().collect();
    let agrees = |probe: usize| {
        classifiers
            .decisions(&examples[probe].0)
            .iter()
            .zip(&expected)
            .all(|(got, want)| (f64::from(*got) - want[probe]).abs() < 1e-2)
    };
    if (0..expected[0].len()).all(agrees) {
        Ok(classifiers)
    } else {
        Err(svm_error(&"the exported machines do not give smartcore's decision values"))
    }
}

/// Logistic regression from each dimension's decision values to its levels, with the levels weighted equally.
pub fn calibrate(classifiers: &mut Classifiers, examples: &[([f32; MACHINES], [i8; 3])]) {
    classifiers.calibration = vec![0.0; 4 * MACHINES];
    for dimension in 0..3 {
        let counts =
            [-1, 0, 1].map(|level| examples.iter().filter(|(_, levels)| levels[dimension] == level).count() as f32);
        for _ in 0..1500 {
            let mut gradient = [0.0; 12];
            for (decisions, levels) in examples {
                let (probabilities, truth) =
                    (classifiers.probabilities(decisions, dimension), (levels[dimension] + 1) as usize);
                for (at, gradient) in gradient.iter_mut().enumerate() {
                    let input = if at % 4 == 3 { 1.0 } else { decisions[3 * dimension + at % 4] };
                    *gradient +=
                        (probabilities[at / 4] - f32::from(u8::from(at / 4 == truth))) * input / (3.0 * counts[truth]);
                }
            }
            classifiers.calibration[12 * dimension..]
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
        let (training, unseen) = examples.split_at(108);
        let mut classifiers = fit(training, 1).unwrap();
        let decisions: Vec<_> =
            training.iter().map(|(features, levels)| (classifiers.decisions(features), *levels)).collect();
        calibrate(&mut classifiers, &decisions);
        classifiers.commanding = 0.7;
        for (features, levels) in unseen {
            let got = classifiers.grade(features).map(|grade| grade.level);
            assert_eq!((&got[..2], got[2] == 1), (&levels[..2], *levels == [-1, 1, 1]));
        }
    }
}
