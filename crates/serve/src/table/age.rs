//! A length of time in two or three digits, such as `2m30s` or `8d`.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/duration`.

#[derive(Clone, Copy)]
struct Unit {
    seconds: i64,
    letter: char,
}

const SECOND: Unit = Unit { seconds: 1, letter: 's' };
const MINUTE: Unit = Unit { seconds: 60, letter: 'm' };
const HOUR: Unit = Unit { seconds: 3600, letter: 'h' };
const DAY: Unit = Unit { seconds: 24 * HOUR.seconds, letter: 'd' };
const YEAR: Unit = Unit { seconds: 365 * DAY.seconds, letter: 'y' };

/// Below each number of seconds, the unit of an age and that of its remainder.
const UNITS: [(i64, Unit, Option<Unit>); 8] = [
    (2 * MINUTE.seconds, SECOND, None),
    (10 * MINUTE.seconds, MINUTE, Some(SECOND)),
    (3 * HOUR.seconds, MINUTE, None),
    (8 * HOUR.seconds, HOUR, Some(MINUTE)),
    (2 * DAY.seconds, HOUR, None),
    (8 * DAY.seconds, DAY, Some(HOUR)),
    (2 * YEAR.seconds, DAY, None),
    (8 * YEAR.seconds, YEAR, Some(DAY)),
];

pub(super) fn human_duration(seconds: i64) -> String {
    // Two clocks may differ by a second.
    if seconds < -1 {
        return "<invalid>".to_owned();
    }
    let seconds = seconds.max(0);
    for (below, unit, finer) in UNITS {
        if seconds < below {
            return in_units(seconds, unit, finer);
        }
    }
    in_units(seconds, YEAR, None)
}

fn in_units(seconds: i64, unit: Unit, finer: Option<Unit>) -> String {
    let whole = format!("{}{}", seconds / unit.seconds, unit.letter);
    let Some(finer) = finer else { return whole };
    match seconds % unit.seconds / finer.seconds {
        0 => whole,
        remainder => format!("{whole}{remainder}{}", finer.letter),
    }
}

#[cfg(test)]
mod tests {
    use super::human_duration;

    #[test]
    fn an_age_has_two_or_three_digits() {
        let ages = [-5, -1, 119, 120, 150, 601, 11_000, 30_000, 180_000, 700_000, 70_000_000].map(human_duration);
        assert_eq!(ages, ["<invalid>", "0s", "119s", "2m", "2m30s", "10m", "3h3m", "8h", "2d2h", "8d", "2y80d"]);
    }
}
