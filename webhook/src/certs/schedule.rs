//! How long certificates last, and how fast a CA is replaced.

use std::time::Duration;

use anyhow::{Result, ensure};

const DAY: u64 = 24 * 60 * 60;
const LONGEST: u64 = 36_500 * DAY;

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Without --tls-cert")]
pub(crate) struct Schedule {
    /// How long a certificate lasts; it is renewed halfway
    #[arg(long, value_name = "DURATION", default_value = "90d", value_parser = duration)]
    pub(super) cert_lifetime: Duration,
    /// How long a CA lasts; it is replaced halfway
    #[arg(long, value_name = "DURATION", default_value = "3650d", value_parser = duration)]
    pub(super) ca_lifetime: Duration,
    /// How long a new CA is published before it signs; the old one then stays ten times as long
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub(super) rotation_pause: Duration,
}

impl Schedule {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.ca_lifetime >= self.rotation_pause * 4,
            "--ca-lifetime must be at least four times --rotation-pause, \
             or a CA could expire before its successor may sign"
        );
        Ok(())
    }

    /// How long replicas get to pick up the new CA's certificate before the old CA is dropped.
    pub(super) fn overlap(&self) -> Duration {
        self.rotation_pause * 10
    }

    /// How often to look at the clock, and at the cluster in case a watch has gone quiet.
    pub(super) fn interval(&self) -> Duration {
        Duration::from_secs(10).min(self.rotation_pause / 2).min(self.cert_lifetime / 8)
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = |(suffix, unit): (char, u64)| {
        Some(text.strip_suffix(suffix)?.parse::<u64>().ok()?.saturating_mul(unit))
    };
    match [('s', 1), ('m', 60), ('h', 3600), ('d', DAY)].into_iter().find_map(seconds) {
        Some(seconds @ 1..=LONGEST) => Ok(Duration::from_secs(seconds)),
        Some(_) => Err("expected from 1s to 36500d"),
        None => Err("expected a number with s, m, h or d, such as 90d"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_needs_a_unit_and_must_fit_in_a_certificate() {
        assert_eq!(duration("90m"), Ok(Duration::from_secs(5400)));
        assert!(duration("90").unwrap_err().contains("such as 90d"));
        for text in ["0s", "36501d", "18446744073709551615d"] {
            assert_eq!(duration(text), Err("expected from 1s to 36500d"));
        }
    }

    #[test]
    fn a_ca_must_outlast_its_rotation() {
        let [cert_lifetime, ca_lifetime, rotation_pause] = [60, 60, 30].map(Duration::from_secs);
        let error = Schedule { cert_lifetime, ca_lifetime, rotation_pause }.check().unwrap_err();
        assert!(error.to_string().contains("four times --rotation-pause"));
    }
}
