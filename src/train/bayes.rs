//! Learns the Bayes network's tree and tables.

use crate::prominence::Dialect;
use crate::prominence::bayes::{BayesNet, SIZES, levels};

/// Focus, emphasis, location, and whether the word was prominent.
pub type Observation = (f32, f32, Dialect, bool);

/// Every value of the three variables.
fn all_values() -> impl Iterator<Item = [usize; 3]> + Clone {
    (0..SIZES[0]).flat_map(|f| (0..SIZES[1]).flat_map(move |e| (0..SIZES[2]).map(move |l| [f, e, l])))
}

pub fn learn(observations: &[Observation]) -> BayesNet {
    // A little is added everywhere, so that nothing unseen is impossible.
    let mut counts = [[[[0.05f32; SIZES[2]]; SIZES[1]]; SIZES[0]]; 2];
    for &(focus, emphasis, dialect, class) in observations {
        for ((f, f_share), (e, e_share)) in levels(focus).into_iter().flat_map(|f| levels(emphasis).map(|e| (f, e))) {
            counts[usize::from(class)][f][e][dialect as usize] += f_share * e_share;
        }
    }
    // The count of a class with the `fixed` variables at their `values`.
    let count = |class: usize, fixed: &[usize], values: [usize; 3]| -> f32 {
        all_values()
            .filter(|other| fixed.iter().all(|at| other[*at] == values[*at]))
            .map(|[f, e, l]| counts[class][f][e][l])
            .sum()
    };
    let cells = (0..2).flat_map(|class| all_values().map(move |values| (class, values)));
    // The mutual information of two variables given the class, times the number of observations.
    let information = |pair: [usize; 2]| -> f32 {
        let dependence = |class, values| {
            count(class, &pair, values) * count(class, &[], values)
                / (count(class, &pair[..1], values) * count(class, &pair[1..], values))
        };
        cells.clone().map(|(class, values)| count(class, &[0, 1, 2], values) * dependence(class, values).ln()).sum()
    };
    // The maximum spanning tree of three variables drops the weakest edge. The variable off that edge is its root.
    let opposite_edge = |root: usize| information([(root + 1) % 3, (root + 2) % 3]);
    let root = (0..3).min_by(|a, b| opposite_edge(*a).total_cmp(&opposite_edge(*b))).unwrap_or(0);

    let prior = (count(1, &[], [0; 3]) / count(0, &[], [0; 3])).ln();
    let mut net = BayesNet { parents: [root; 3], tables: SIZES.map(|size| vec![0.0; 2 * SIZES[root] * size]), prior };
    for (variable, (class, values)) in (0..3).flat_map(|variable| cells.clone().map(move |cell| (variable, cell))) {
        let cell = net.cell(variable, class, values);
        let given: &[usize] = if variable == root { &[] } else { &[root] };
        net.tables[variable][cell] = count(class, &[given, &[variable]].concat(), values) / count(class, given, values);
    }
    net
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_level_means_can_depend_on_the_location() {
        // Middling emphasis is prominent in one place, and is not in the other.
        let rows = [
            (0.5, Dialect::English, true),
            (0.0, Dialect::English, false),
            (1.0, Dialect::German, true),
            (0.5, Dialect::German, false),
        ];
        let net = learn(&rows.map(|(emphasis, dialect, class)| (0.5, emphasis, dialect, class)).repeat(200));
        let posterior = |dialect| crate::prominence::network::sigmoid(net.log_odds(0.5, 0.5, dialect));
        assert!(posterior(Some(Dialect::English)) > 0.9 && posterior(Some(Dialect::German)) < 0.1);
        assert!((posterior(None) - 0.5).abs() < 0.05);
    }
}
