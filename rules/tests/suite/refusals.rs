//! Random logs, to show that a refused entry leaves the ledger exactly as it was.

use std::cell::RefCell;
use std::collections::BTreeSet;

use benchproof_archive::Draft;
use benchproof_objects::{Held, Id, Link, Objects, Source};
use benchproof_rules::records::*;
use benchproof_rules::{Fraction, Ledger, Verified};
use benchproof_signer::{Leaf, Leaves};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::bench::*;

const KINDS: u8 = 24;
const TASKS: [&str; 3] = ["t", "u", "v"];

/// The random bytes that decide one entry.
struct Dice<'a>(std::slice::Iter<'a, u8>);

impl Dice<'_> {
    fn roll(&mut self) -> u8 {
        *self.0.next().unwrap()
    }

    fn one_in(&mut self, sides: u8) -> bool {
        self.roll() % sides == sides - 1
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.roll()) % choices.len()].clone()
    }
}

/// A ledger in memory, and every object that was offered to it.
struct Trail {
    ledger: Ledger,
    leaves: Leaves,
    objects: Objects,
    now: u64,
    offers: u64,
    /// Commitments that have been offered, for entries that reveal or reuse one.
    commitments: Vec<Held>,
    admitted: BTreeSet<Kind>,
    refused: BTreeSet<(Kind, String)>,
}

impl Trail {
    fn new() -> Self {
        let mut trail = Self {
            ledger: Ledger::new(ORIGIN),
            leaves: Leaves::default(),
            objects: Objects::new(),
            now: 1_800_000_000,
            offers: 0,
            commitments: vec![Held::Withheld(Id::of(b"unknown"))],
            admitted: BTreeSet::new(),
            refused: BTreeSet::new(),
        };
        trail.say(OPERATOR, charter(OPERATOR, u32::MAX));
        trail.say(OPERATOR, charter(GRADER, 1));
        trail.say(OPERATOR, charter(OPERATOR, 1));
        trail.say(OPERATOR, benchmark(2));
        trail.offer(OPERATOR, Bench::task("t", "t", "tests"));
        trail.offer(OPERATOR, Bench::task("u", "u", "hidden tests"));
        trail
    }

    fn say(&mut self, who: u8, body: impl RecordBody) {
        self.offer(who, (body, Draft::default()));
    }

    fn offer(&mut self, who: u8, (body, draft): (impl RecordBody, Draft)) {
        self.objects.merge(draft.objects);
        self.objects.merge(draft.withheld);
        self.offers += 1;
        let nonce = u128::from(self.offers).to_le_bytes();
        let entry =
            Verified::sign_with_nonce(&key(who), Some(ORIGIN), body, nonce, &mut self.objects);
        let (entry, before) = (entry.unwrap(), self.ledger.clone());
        let kind = entry.record.body.kind();
        let roots = |size| self.leaves.tree().root_at(size).unwrap();
        match self.ledger.admit(&entry, self.now, &self.objects, &roots) {
            Ok(_) => {
                self.leaves.push(Leaf { attestation: entry.attestation, time: self.now }).unwrap();
                self.admitted.insert(kind);
            }
            Err(refusal) => {
                assert!(self.ledger == before, "a refused {kind} left a trace: {refusal}");
                let variant =
                    format!("{refusal:?}").chars().take_while(char::is_ascii_alphabetic).collect();
                self.refused.insert((kind, variant));
            }
        }
    }

    /// Mostly one of the latest records of this kind, and else one of any kind.
    fn earlier(&self, kind: Kind, dice: &mut Dice<'_>) -> Id {
        let (entries, any) = (self.ledger.entries().iter().rev(), dice.one_in(8));
        let ids = entries.filter(|entry| any || entry.kind == kind).map(|entry| entry.id);
        dice.pick(&ids.take(3).chain([Id::of(b"unknown")]).collect::<Vec<_>>())
    }

    fn step(&mut self, mut dice: Dice<'_>) {
        let dice = &mut dice;
        // Some entries come in a new month, which fixes the volunteers' ranks.
        self.now += if dice.one_in(16) { 40 * 86_400 } else { 5 };
        let stranger = dice.one_in(16);
        let [operator, grader] = [OPERATOR, GRADER].map(|who| if stranger { 9 } else { who });
        let volunteer = dice.pick(&[VOLUNTEER, VOLUNTEER, VOLUNTEER, 6]);
        let someone = key(dice.pick(&[6, 6, 9, SECOND_GRADER, RECOVERY])).public();
        let roles =
            BTreeSet::from_iter(dice.pick(&[None, Some(Role::Volunteer), Some(Role::Grader)]));
        let (task, bad) = (dice.pick(&TASKS), dice.one_in(3));
        let (b, name) = (label(if dice.one_in(12) { "other" } else { "b" }), label(task));
        let claim = ClaimId::new(self.earlier(Kind::Claim, dice));
        let submission = SubmissionId::new(self.earlier(Kind::Submission, dice));
        match dice.roll() % (KINDS + 9) {
            0 => self.say(operator, charter(OPERATOR, 1)),
            1 => self.say(operator, Grant { key: someone, roles }),
            2 => {
                let since = dice.pick(&[None, Some(0), Some(4)]);
                self.say(operator, Revoke { key: someone, roles, since, reason: None });
            }
            3 => self.say(operator, Rules { rules: dice.pick(&[1, 2, 2, u32::MAX]) }),
            4 => self.say(operator, benchmark(dice.pick(&[1, 3]))),
            5 => {
                let (mut new, draft) = Bench::task(task, task, dice.pick(&["new", "hidden new"]));
                (new.benchmark, new.image) = (b, new.image.filter(|_| !bad));
                self.offer(operator, (new, draft));
            }
            6 => self.say(operator, Retire { benchmark: b, name: label("v") }),
            7 => self.say(operator, Quarantine { benchmark: b, name, lifted: !bad, reason: None }),
            8 => self.say(operator, Policy { graders: u32::from(!bad), ..Policy::default() }),
            9 => self.say(
                operator,
                Prices {
                    models: Vec::from_iter((!bad).then(price)),
                    since: dice.pick(&[None, Some(3), Some(999)]),
                },
            ),
            10 => {
                let trials = vec![reported("1"), reported(if bad { "2" } else { "0" })];
                self.say(operator, Import { benchmark: b, source: None, trials });
            }
            11 => self
                .say(operator, Incentives { runs_at_once: u32::from(!bad), ..Default::default() }),
            12 => {
                let nickname = Some(label(dice.pick(&["ann", "Ann", "bo", &"long".repeat(9)])));
                self.say(volunteer, Profile { nickname, ..Profile::default() });
            }
            23 => self.say(operator, Enrolment { open: !bad }),
            13 | 24 | 32 => self.say(volunteer, crate::bench::claim(task)),
            14 | 25 => self.say(volunteer, Start { claim, earlier_starts: u32::from(bad) }),
            15 => self.say(volunteer, Release { claim }),
            16 | 26..=29 => self.submit(volunteer, task, claim, dice),
            17 | 30 | 31 => self.grade(grader, submission, dice),
            18 => {
                let codes = BTreeSet::from_iter((!bad).then_some(FlagCode::RunTime));
                let details = self.tree(dice);
                self.say(grader, Flag { submission, codes, details });
            }
            19 => {
                let target = ReviewedId::new(submission.id());
                let decision = dice.pick(&[Decision::Restore, Decision::Void, Decision::Cheating]);
                let reason = self.objects.put_blob("because");
                self.say(operator, Review { target, decision, reason });
            }
            20 => {
                let openings = [(); 2].map(|()| Link::new(dice.pick(&self.commitments).id()));
                self.say(operator, Reveal { openings: openings.into() });
            }
            21 => {
                let blob = dice.pick(&[Id::of(b"a"), Id::of(b"b"), claim.id()]);
                self.say(operator, Remove { blob, reason: name });
            }
            _ => {
                let policy = if bad {
                    Policy { window: Some(9), ..Policy::default() }
                } else {
                    self.ledger.policy()
                };
                let roots = |size| self.leaves.tree().root_at(size).unwrap();
                let leaderboard = self.objects.put_node(&self.ledger.leaderboard(&policy, &roots));
                self.say(operator, Board { leaderboard: leaderboard.unwrap() });
            }
        }
    }

    /// Public, newly withheld, or withheld under a commitment that was offered before.
    fn tree(&mut self, dice: &mut Dice<'_>) -> Held {
        let files = one_file(&self.offers.to_string());
        match dice.roll() % 5 {
            0 | 1 => self.objects.put_files(&files).unwrap().into(),
            2 | 3 => {
                let tree = Held::withhold(&files, &mut self.objects).unwrap();
                self.commitments.push(tree);
                tree
            }
            _ => dice.pick(&self.commitments),
        }
    }

    /// Each has agent and image nodes of its own, so that keeping either would show.
    fn submit(&mut self, who: u8, task: &str, claim: ClaimId, dice: &mut Dice<'_>) {
        let (mut new, mut draft) = Bench::submission(task, "patch");
        let agent = Agent {
            package: Some(Id::of(&self.offers.to_le_bytes())),
            ..draft.objects.node(new.agent).unwrap()
        };
        new.agent = draft.objects.put_node(&agent).unwrap();
        if dice.one_in(2) {
            new.image = Some(draft.objects.put_node(&image(&self.offers.to_string())).unwrap());
        }
        new.claim = dice.one_in(2).then_some(claim);
        new.model = new.model.filter(|_| !dice.one_in(6));
        let requests = dice.one_in(8).then_some(Link::new(Id::of(b"missing")));
        new.usage = Some(Usage { total: Tokens::default(), complete: true, requests });
        (new.artifacts, new.evidence) = (self.tree(dice), self.tree(dice));
        self.offer(who, (new, draft));
    }

    fn grade(&mut self, who: u8, submission: SubmissionId, dice: &mut Dice<'_>) {
        let run = self.ledger.submission(submission).and_then(|it| self.ledger.runs_of(it).next());
        let Some(mut derivation) = run.and_then(|run| run.derivation()) else { return };
        match dice.roll() % 8 {
            0 => derivation.scorer_version += 1,
            1 => derivation.artifacts = Held::Public(Id::of(b"unknown")),
            _ => {}
        }
        let derivation = self.objects.put_node(&derivation).unwrap();
        let (outcome, output) = (scored(dice.pick(&["0", "1", "1", "2"])), self.tree(dice));
        self.say(who, Grade { derivation, sandbox: None, outcome, output });
    }
}

fn charter(operator: u8, rules: u32) -> Charter {
    let grant = |who, roles: &[Role]| Grant {
        key: key(who).public(),
        roles: roles.iter().copied().collect(),
    };
    Charter {
        rules,
        grants: vec![
            grant(operator, &[Role::Operator, Role::Reviewer]),
            grant(GRADER, &[Role::Grader]),
        ],
        recovery_key: Some(key(RECOVERY).public()),
        open_enrolment: true,
        predecessor: None,
    }
}

fn benchmark(claim_limit: u32) -> Benchmark {
    let terms = Terms { claim_limit, most_starts: 1, ..Terms::default() };
    Benchmark { lineup: [contestant()].into(), terms, ..Benchmark::new(label("b")) }
}

fn price() -> Price {
    let [input, cache_read, cache_write, output] = [(); 4].map(|()| Fraction::one());
    Price {
        model: label("model"),
        input,
        cache_read,
        cache_write,
        output,
        peak: None,
        cache_write_1h: None,
        long_context: None,
    }
}

fn reported(reward: &str) -> ReportedTrial {
    ReportedTrial {
        id: None,
        task: label("t"),
        contestant: contestant(),
        agent_version: None,
        reward: reward.parse().ok(),
        comparable: true,
        finished_at: None,
        duration_ms: None,
        steps: None,
        usage: None,
        cost_usd: None,
        evidence: None,
        redactions: Vec::new(),
    }
}

#[test]
fn a_refused_entry_leaves_the_ledger_exactly_as_it_was() {
    let config = ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let (admitted, refused) = (RefCell::new(BTreeSet::new()), RefCell::new(BTreeSet::new()));
    let logs = vec(any::<[u8; 32]>(), 0..200);
    let outcome = TestRunner::new(config).run(&logs, |steps| {
        let mut trail = Trail::new();
        steps.iter().for_each(|bytes| trail.step(Dice(bytes.iter())));

        // An auditor, who never saw the refused entries, has the same ledger. So does a snapshot.
        let mut audited = Ledger::new(ORIGIN);
        audited.verify_entries(&trail.leaves, &trail.objects).unwrap();
        prop_assert!(audited == trail.ledger);
        let snapshot = postcard::to_allocvec(&trail.ledger).unwrap();
        prop_assert!(postcard::from_bytes(&snapshot) == Ok(audited));

        admitted.borrow_mut().extend(trail.admitted);
        refused.borrow_mut().extend(trail.refused);
        Ok(())
    });
    outcome.unwrap();

    // The logs must reach what they are meant to try.
    let (admitted, refused) = (admitted.into_inner(), refused.into_inner());
    assert_eq!(admitted.len(), usize::from(KINDS));
    let kinds: BTreeSet<_> = refused.iter().map(|(kind, _)| kind).collect();
    let causes: BTreeSet<_> = refused.iter().map(|(_, cause)| cause).collect();
    assert_eq!(kinds.len(), usize::from(KINDS));
    assert!(causes.len() >= 44, "{} causes: {causes:?}", causes.len());
}
