//! Chooses the repairs for a launch's races, and groups the races that one repair removes.
//!
//! Each racing pair of accesses has a list of changes, any of which would order it. A greedy set cover picks few changes
//! that order all pairs. A finding is folded into another only if the other's repairs leave none of its pairs, so a
//! different mistake stays a finding of its own.

use std::cell::LazyCell;
use std::cmp::Reverse;

use clsan_diagnostic::problem::kernel::{RaceRepair, Rounds};
use clsan_ir::SourceLocId;
use clsan_passes::SiteKind;
use clsan_passes::barrier_places::{BarrierPlaces, Gap};
use rustc_hash::FxHashMap;

use super::{Entry, FindingId, Reporter, Subject};
use crate::code::Gaps;
use crate::exec::RunContext;
use crate::explain::{Facts, Race, RaceAdvice, RacingPair, Separation};

/// Findings whose pairs come after this many in a launch get general advice, and are not grouped.
const MAX_PAIRS: usize = 1024;

type Repair = RaceRepair<SourceLocId>;

/// The changes that would each order a pair, the best first.
struct Need {
    options: Vec<Repair>,
    /// The fence flag of the pair's memory.
    flag: u64,
}

/// A finding that sums up the races with one write.
struct Summary<'a> {
    id: FindingId,
    entry: &'a Entry,
    race: &'a Race,
    /// Empty unless each of its pairs has a repair.
    needs: Vec<Need>,
    repairs: Vec<Repair>,
}

impl Entry {
    fn race(&self) -> Option<&Race> {
        if let Facts::Race(race) = &self.finding.facts { Some(race) } else { None }
    }
}

impl Reporter {
    /// Sets the advice and the leader of each race. It starts afresh each time, so checkpoints leave no trace.
    pub(super) fn group_races(&mut self, run: &RunContext) {
        let places = LazyCell::new(|| BarrierPlaces::new(run.prepared));
        let mut planner = Planner { run, places: &|| &places, lines: FxHashMap::default(), pairs_left: MAX_PAIRS };
        let mut summaries = Vec::new();
        for (index, entry) in (0..).zip(&self.entries).filter(|(_, entry)| entry.repeat_of.is_none()) {
            let Some(race) = entry.race() else { continue };
            let needs = planner.needs(race, entry.first.subject).unwrap_or_default();
            summaries.push(Summary { id: FindingId(index), entry, race, needs, repairs: Vec::new() });
        }
        if summaries.is_empty() {
            return;
        }
        choose_repairs(&mut summaries);
        let leaders = self.leaders(run, &mut summaries);

        let mut advice: FxHashMap<FindingId, RaceAdvice> = FxHashMap::default();
        for summary in &summaries {
            let repairs = summary.repairs.iter().map(|&repair| with_flags(repair, &summaries)).collect();
            advice.entry(summary.id).or_default().repairs = repairs;
            if let Some(&leader) = leaders.get(&summary.id) {
                let Race { first, second, object, .. } = *summary.race;
                let leader = advice.entry(leader).or_default();
                leader.other_locs.extend([second, first].map(|access| run.code.loc(access.site)));
                leader.other_races.extend(summary.race.is_used.then_some(object));
            }
        }
        for (id, entry) in (0..).map(FindingId).zip(&mut self.entries) {
            let Facts::Race(race) = &mut entry.finding.facts else { continue };
            let shared = match entry.repeat_of {
                Some(first) => RaceAdvice { repairs: advice[&first].repairs.clone(), ..RaceAdvice::default() },
                None => advice[&id].clone(),
            };
            race.advice = RaceAdvice { rounds: planner.rounds(race), ..shared };
            entry.leader = leaders.get(&id).copied();
        }
    }

    /// For each finding that is folded, the one that stands for it.
    fn leaders(&self, run: &RunContext, summaries: &mut [Summary]) -> FxHashMap<FindingId, FindingId> {
        summaries.sort_by_key(|summary| (!summary.race.is_used, Reverse(summary.repairs.len())));
        let flaws_of = |race: &Race| -> Vec<_> {
            race.causes.iter().map(|&(flaw, site)| (flaw, run.line(run.code.loc(site)))).collect()
        };
        // The flaws of the synchronisation, if all the examples of a finding have the same.
        let flaws = |summary: &Summary| {
            let own = flaws_of(summary.race);
            let mut repeats = self.entries.iter().filter(|it| it.repeat_of == Some(summary.id)).filter_map(Entry::race);
            (!own.is_empty() && repeats.all(|repeat| flaws_of(repeat) == own)).then_some(own)
        };
        let mut leaders = FxHashMap::default();
        let mut earlier: Vec<(&Summary, Option<Vec<_>>)> = Vec::new();
        for summary in summaries.iter().filter(|summary| summary.entry.first.follows_from.is_none()) {
            let own_flaws = flaws(summary);
            let write = |summary: &Summary| Subject { is_harmless: false, ..summary.entry.first.subject };
            let stands_for_it = |(other, flaws): &&(&Summary, Option<Vec<_>>)| {
                !summary.repairs.is_empty() && summary.repairs.iter().all(|repair| other.repairs.contains(repair))
                    || own_flaws.is_some() && *flaws == own_flaws
                    // A harmless race with a write adds nothing to a harmful one with it.
                    || write(other) == write(summary)
            };
            if let Some((other, _)) = earlier.iter().find(stands_for_it) {
                leaders.insert(summary.id, leaders.get(&other.id).copied().unwrap_or(other.id));
            }
            earlier.push((summary, own_flaws));
        }
        leaders
    }
}

/// The errors choose first, so that no harmless race changes their advice.
fn choose_repairs(summaries: &mut [Summary]) {
    let mut chosen: Vec<Repair> = Vec::new();
    for is_used in [true, false] {
        let mut open: Vec<&Need> =
            summaries.iter().filter(|it| it.race.is_used == is_used).flat_map(|it| &it.needs).collect();
        loop {
            open.retain(|need| !need.options.iter().any(|option| chosen.contains(option)));
            let mut counts: FxHashMap<Repair, usize> = FxHashMap::default();
            open.iter().flat_map(|need| &need.options).for_each(|&option| *counts.entry(option).or_default() += 1);
            let Some(best) = open.iter().map(|need| need.options[0]).min_by_key(|it| Reverse(counts[it])) else {
                break;
            };
            chosen.push(best);
        }
    }
    for Summary { needs, repairs, .. } in summaries {
        let first_chosen = |need: &Need| chosen.iter().find(|repair| need.options.contains(repair));
        for &repair in needs.iter().filter_map(first_chosen) {
            if !repairs.contains(&repair) {
                repairs.push(repair);
            }
        }
    }
}

/// Gives a new barrier the flags of all the memory that it is to order.
fn with_flags(repair: Repair, summaries: &[Summary]) -> Repair {
    let RaceRepair::AddBarrier { before, .. } = repair else { return repair };
    let needs = summaries.iter().filter(|it| it.repairs.contains(&repair)).flat_map(|it| &it.needs);
    let flags = needs.filter(|need| need.options.contains(&repair)).fold(0, |flags, need| flags | need.flag);
    RaceRepair::AddBarrier { before, flags }
}

struct Planner<'a> {
    run: &'a RunContext<'a>,
    places: &'a dyn Fn() -> &'a BarrierPlaces<'a>,
    /// One location for each line, since a change to a function changes every inlined copy.
    lines: FxHashMap<(u32, u32), SourceLocId>,
    pairs_left: usize,
}

impl Planner<'_> {
    /// `None` if some pair has no repair that can be named.
    fn needs(&mut self, race: &Race, subject: Subject) -> Option<Vec<Need>> {
        // OpenMP is repaired with clauses, and flawed synchronisation where its flaws are.
        if self.run.info.is_target_region || !race.causes.is_empty() {
            return None;
        }
        self.pairs_left = self.pairs_left.checked_sub(race.pairs.len())?;
        let also_races_between_groups = |&RacingPair { sites: [one, other], .. }: &RacingPair| {
            let pair = |sites| RacingPair { sites, separation: Separation::Groups };
            [[one, other], [other, one]].into_iter().any(|sites| race.pairs.contains_key(&pair(sites)))
        };
        let mut needs = Vec::new();
        for (pair, barriers) in &race.pairs {
            let lists = match pair.separation {
                Separation::Groups => vec![self.between_groups(pair.sites, subject.object?)?],
                _ if also_races_between_groups(pair) => continue,
                Separation::Nothing => self.new_barriers(pair.sites)?,
                Separation::BarrierWithoutFlag(_) => {
                    let locs = barriers.iter().map(|&site| self.run.code.loc(site)).collect();
                    let memory = race.memory as usize;
                    vec![self.options(locs, |barrier| RaceRepair::WidenBarrier { barrier, memory })?]
                }
                Separation::NarrowScope => return None,
            };
            needs.extend(lists.into_iter().map(|options| Need { options, flag: race.memory.flag() }));
        }
        Some(needs)
    }

    /// `None` if there is none.
    fn options(&mut self, locs: Vec<SourceLocId>, repair: impl Fn(SourceLocId) -> Repair) -> Option<Vec<Repair>> {
        let mut options = Vec::new();
        for loc in locs {
            let locs = &self.run.prepared.locs;
            let shown = locs.frames(loc).find(|&frame| locs.is_users(frame)).unwrap_or(loc);
            let option = repair(*self.lines.entry(self.run.line(shown)).or_insert(shown));
            if !options.contains(&option) {
                options.push(option);
            }
        }
        Some(options).filter(|options| !options.is_empty())
    }

    /// One list for each direction in which a work-item can get from one access to the other.
    fn new_barriers(&mut self, sites: [u32; 2]) -> Option<Vec<Vec<Repair>>> {
        let [one, other] = sites.map(|site| self.run.line(self.run.code.loc(site)));
        let mut gaps: Vec<Gap> = self.gaps(sites, false).into_iter().flatten().collect();
        // Neither comes first, so work-items may make them at the same time.
        if gaps.is_empty() || gaps.len() == 2 && gaps.iter().all(|gap| gap.round_of.is_some()) {
            return None;
        }
        // The advice for one line of a loop also tells how to part its read from its write.
        if one == other && gaps.len() == 2 {
            gaps.retain(|gap| gap.round_of.is_some());
        }
        gaps.into_iter()
            .map(|gap| self.options(gap.places, |before| RaceRepair::AddBarrier { before, flags: 0 }))
            .collect()
    }

    fn between_groups(&mut self, sites: [u32; 2], object: usize) -> Option<Vec<Repair>> {
        let writes = |site| match self.run.code.sync_at(site).is_none().then(|| &self.run.code.site(site).kind)? {
            SiteKind::Access(access) if access.atomic_scope.is_none() && !access.volatile => Some(access.mode.writes()),
            _ => None,
        };
        // Atomics that pass values between groups may be meant to order these too.
        let sites = match sites.map(writes) {
            _ if self.run.prepared.usage.announces_atomics() => return None,
            [Some(false), Some(true)] => sites,
            [Some(true), Some(false)] => [sites[1], sites[0]],
            _ => return None,
        };
        match self.gaps(sites, true) {
            [Some(Gap { round_of: None, .. }), None] => Some(vec![RaceRepair::SecondBuffer { object }]),
            [None, Some(Gap { round_of: None, places })] => self.options(places, |before| RaceRepair::Split { before }),
            // A loop without barriers more likely strides over the data than repeats a step.
            [Some(Gap { round_of: None, .. }), Some(Gap { round_of: Some(of), .. })] => {
                if self.gaps(sites, false).iter().all(Option::is_some) {
                    return Some(vec![RaceRepair::SecondBuffer { object }]);
                }
                self.options(vec![of], |of| RaceRepair::LaunchEachRound { of })
            }
            _ => None,
        }
    }

    fn rounds(&self, race: &Race) -> Option<Rounds<SourceLocId>> {
        let sites = [race.first.site, race.second.site];
        let is_across_barrier = match race.separation {
            // The rounds of an OpenMP loop are shared out among its threads, so they tell nothing.
            _ if !race.causes.is_empty() || sites[0] == sites[1] || self.run.info.is_target_region => return None,
            Separation::Nothing => false,
            Separation::BarrierWithoutFlag(_) => true,
            Separation::Groups | Separation::NarrowScope => return None,
        };
        match self.gaps(sites, is_across_barrier).map(|gap| gap.map(|gap| gap.round_of)) {
            [forwards, _] if is_across_barrier => Some(Rounds::Later { of: forwards?? }),
            [Some(of), None] => Some(Rounds::Next { of: of?, access: 1 }),
            [None, Some(of)] => Some(Rounds::Next { of: of?, access: 0 }),
            [Some(one), Some(other)] => Some(Rounds::Any { of: one.or(other)? }),
            [None, None] => None,
        }
    }

    /// The ways from the first site to the second, and back.
    fn gaps(&self, sites: [u32; 2], crosses_barriers: bool) -> Gaps {
        let find = || {
            let places = (self.places)();
            match sites.map(|site| places.find(site, self.run.code.loc(site))) {
                [Some(one), Some(other)] if crosses_barriers => {
                    [places.gap_across_barriers(one, other), places.gap_across_barriers(other, one)]
                }
                [Some(one), Some(other)] => places.gaps([one, other]),
                _ => [None, None],
            }
        };
        self.run.code.gaps.lock().entry((sites, crosses_barriers)).or_insert_with(find).clone()
    }
}
