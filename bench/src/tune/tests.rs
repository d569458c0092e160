//! The search, on programs whose costs are known.

use super::*;

/// A lab whose runs take a second each, and whose clock has a standard deviation of about 5%.
struct Model {
    cost: fn(&str) -> Option<f64>,
    rng: fastrand::Rng,
    runs: Vec<String>,
}

impl Lab for Model {
    fn run(
        &mut self,
        settings: &[&Setting],
        group: Group,
        meter: Meter,
    ) -> Result<Vec<Option<Costs>>, Error> {
        let one = |setting: &&Setting| {
            let noise =
                if meter == Meter::Clock { 1.0 + 0.15 * self.rng.f64().powi(2) } else { 1.0 };
            let text = self.runs.push_mut(format!("{setting} {meter:?} {group:?}"));
            (self.cost)(text).map(|cost| Costs { aim: 1e9 * cost * noise, compile: 1.0, run: 1.0 })
        };
        Ok(settings.iter().map(one).collect())
    }

    fn width(&self) -> usize {
        2
    }

    fn changes_code(&mut self, setting: &Setting, other: &Setting) -> Result<bool, Error> {
        Ok(setting.without("--disable-pass=idle") != other.without("--disable-pass=idle"))
    }

    fn elapsed(&self) -> Duration {
        Duration::from_secs(self.runs.len() as u64)
    }

    fn observe(&mut self, _: &State, _: &str) -> Result<(), Error> {
        Ok(())
    }
}

fn model(seed: u64, cost: fn(&str) -> Option<f64>) -> Model {
    Model { cost, rng: fastrand::Rng::with_seed(seed), runs: Vec::new() }
}

fn search(lab: &mut Model, state: &mut State, meter: Meter, seconds: u64) -> Vec<(String, f64)> {
    let switches = ["a", "b", "c", "d", "e", "f", "idle"]
        .map(|pass| Knob::switch(format!("--disable-pass={pass}")));
    let knobs = [&[Knob::number("--limit".into(), 24, 0, 1000)], &switches[..]].concat();
    let budget = lab.elapsed() + Duration::from_secs(seconds);
    let mut search = Search { lab, meter, timed_against: None, state };
    search.improve(&knobs, budget, Duration::ZERO).unwrap();
    search.take_back().unwrap()
}

fn is_claimed(lab: &mut Model, meter: Meter) -> bool {
    let (start, mut state) = (Setting::default(), State::default());
    search(lab, &mut state, meter, 2000);
    let confirmed =
        confirm(lab, &start, &state, &[Group::Tuned, Group::Checked], &[meter, Meter::Clock]);
    state.best != start && confirmed.unwrap().doubt.is_none()
}

/// The best limit is 192, `a` hurts, `b` helps, and without `c` the program goes wrong.
fn landscape(flags: &str) -> Option<f64> {
    let limit = flags
        .split("--limit=")
        .nth(1)
        .map_or(24.0, |rest| rest.split(' ').next().unwrap().parse().unwrap());
    let factor = |pass: &str, factor| {
        if flags.contains(&format!("--disable-pass={pass} ")) { factor } else { 1.0 }
    };
    let cost =
        (1.0 + 0.3 * ((limit + 0.01) / 192f64).log2().abs()) * factor("a", 0.8) * factor("b", 1.5);
    (!flags.contains("--disable-pass=c ")).then_some(cost)
}

#[test]
fn it_finds_the_best_setting_and_keeps_only_what_gains() {
    for meter in [Meter::Exact, Meter::Clock] {
        let spoilt =
            Setting::default().with("--disable-pass=b").with("--disable-pass=d").with("--limit=0");
        let (mut lab, mut state) = (model(1, landscape), State::starting_from(spoilt));
        let lines = search(&mut lab, &mut state, meter, 2000);
        assert_eq!(state.best.to_string(), "--disable-pass=a --limit=192", "{meter:?}");
        assert!((lines[0].1 - 1.25).abs() < 0.1 && state.is_finished, "{lines:?}");
        assert!(state.skipped > 0 && lab.runs.iter().all(|run| !run.contains("idle")));
    }
}

#[test]
fn a_second_search_goes_on_from_the_first() {
    let (mut whole, mut lab, mut state) =
        (model(0, landscape), model(0, landscape), State::default());
    search(&mut whole, &mut State::default(), Meter::Exact, 2000);
    search(&mut lab, &mut state, Meter::Exact, 8);
    assert!(!state.is_finished);
    let mut state = serde_json::from_str(&serde_json::to_string(&state).unwrap()).unwrap();
    search(&mut lab, &mut state, Meter::Exact, 2000);
    assert_eq!(state.best.to_string(), "--disable-pass=a --limit=192");
    assert!(lab.runs.len() <= whole.runs.len() + 2, "{} and {}", lab.runs.len(), whole.runs.len());
}

#[test]
fn earlier_counts_are_dropped_if_the_data_have_changed() {
    let mut state = State::default();
    search(&mut model(0, landscape), &mut state, Meter::Exact, 2000);
    search(&mut model(0, |_| Some(0.1)), &mut state, Meter::Exact, 2000);
    assert_eq!(state.best, Setting::default());
}

#[test]
fn a_lower_count_that_takes_longer_does_not_cost_the_other_gains() {
    // With or without `d` there are far fewer instructions, which take longer than all else saves.
    fn cost<const STARTS_WITHOUT: bool>(flags: &str) -> Option<f64> {
        let has_changed = flags.contains("--disable-pass=d ") != STARTS_WITHOUT;
        let factor = if flags.contains("Clock") { 3.0 } else { 0.5 };
        Some(landscape(flags)? * if has_changed { factor } else { 1.0 })
    }
    let knobs = ["d", "a"].map(|pass| Knob::switch(format!("--disable-pass={pass}")));
    for (mut lab, start) in [
        (model(0, cost::<false>), Setting::default()),
        (model(0, cost::<true>), Setting::default().with("--disable-pass=d")),
    ] {
        let (mut state, timed_against) = (State::starting_from(start.clone()), Some(&start));
        let mut search =
            Search { lab: &mut lab, meter: Meter::Exact, timed_against, state: &mut state };
        search.improve(&knobs, Duration::from_secs(2000), Duration::ZERO).unwrap();
        search.take_back().unwrap();
        assert_eq!(state.best, start.with("--disable-pass=a"));
        assert_eq!(state.refused.len(), 2);
        let meters = [Meter::Exact, Meter::Clock];
        assert_eq!(
            confirm(&mut lab, &start, &state, &[Group::Tuned], &meters).unwrap().doubt,
            None
        );
    }
}

#[test]
fn noise_is_seldom_taken_for_a_gain() {
    let claims =
        |cost| (0..200).filter(|&seed| is_claimed(&mut model(seed, cost), Meter::Clock)).count();
    assert!(claims(|_| Some(1.0)) <= 2);
    assert!(claims(landscape) >= 195);
}

#[test]
fn a_gain_that_does_not_hold_on_other_inputs_is_not_claimed() {
    let fitted =
        |flags: &str| if flags.ends_with("Checked") { Some(1.0) } else { landscape(flags) };
    for meter in [Meter::Exact, Meter::Clock] {
        assert!(
            is_claimed(&mut model(0, landscape), meter)
                && !is_claimed(&mut model(0, fitted), meter)
        );
    }
}
