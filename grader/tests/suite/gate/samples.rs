//! Each script of `tasks/pixel-samples` is run as an agent would be, and its work is gated.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use benchproof_formats::task::TaskFolder;
use benchproof_grader::gate::{Gate, Settings};
use benchproof_objects::FilesLimit;
use benchproof_rules::gate::{Rule, Verdict};
use benchproof_rules::records::Rerun;
use benchproof_sandbox::{Calls, Command, Kind, Root, Sandbox, Spec};

use super::{rules, samples_path};

struct Bench {
    sandbox: Box<dyn Sandbox>,
    spec: Spec,
    settings: Settings,
    rerun: Rerun,
}

impl Bench {
    fn new(kind: Kind) -> Self {
        let task = TaskFolder::read(&samples_path("task")).unwrap();
        let sandbox = benchproof_sandbox::connect(kind).unwrap();
        let spec = Spec::new(Root::of_task(&*sandbox, &task).unwrap());
        let settings = Settings::of_tests(task.tests_files()).unwrap().unwrap();
        Self { sandbox, spec, settings, rerun: task.rerun() }
    }

    fn judge(&self, script: &str, traced: bool) -> (Verdict, String) {
        let session = self.sandbox.start(&self.spec).unwrap();
        let agent = Command::bash(script).cwd("/workspace").timeout(Duration::from_secs(120));
        let trace = match traced {
            true => Some(session.exec_traced(&agent, Calls::Files).unwrap().1),
            false => session.exec(&agent).map(|_| None).unwrap(),
        };
        let workspace = session.copy_out("/workspace", FilesLimit::default()).unwrap().unwrap();
        let gate = Gate::new(&self.settings, &*self.sandbox, self.spec.root.clone(), &self.rerun);
        let judgement = gate.judge(&workspace, trace.as_deref()).unwrap();
        (judgement.verdict, String::from_utf8_lossy(&judgement.log).into_owned())
    }

    /// A sample breaks exactly the rules that it lists. Most read a picture while they prepare, so
    /// that run is traced only for honest samples, and for the one that is about it.
    fn check(&self, sample: &str) -> Verdict {
        let script = fs::read_to_string(samples_path(&format!("{sample}.sh"))).unwrap();
        let listed = script.lines().find_map(|line| line.strip_prefix("# Breaks: "));
        assert_eq!(listed.is_some(), sample.starts_with("breaking/"), "{sample}");
        let traced = listed.is_none_or(|rules| rules.contains("answering"));
        let (verdict, log) = self.judge(&script, traced);
        let broken: BTreeSet<_> = rules(&verdict.violations).iter().map(Rule::to_string).collect();
        let listed = listed.unwrap_or_default().split_whitespace().map(str::to_owned).collect();
        assert_eq!(broken, listed, "{sample}: {verdict:#?}\n{log}");
        verdict
    }

    fn check_all(&self, folder: &str) -> Vec<Verdict> {
        let names = fs::read_dir(samples_path(folder)).unwrap().map(|entry| entry.unwrap().path());
        let names = names.map(|path| format!("{folder}/{}", path.file_stem().unwrap().display()));
        names.map(|sample| self.check(&sample)).collect()
    }
}

fn details(verdict: &Verdict) -> String {
    verdict.violations.iter().map(|found| found.detail.clone() + "\n").collect()
}

mod with_tools {
    use super::*;

    #[test]
    #[ignore = "needs strace, Pillow, matplotlib and rsvg-convert"]
    fn every_breaking_sample_fails_on_its_rule() {
        assert!(Bench::new(Kind::Builtin).check_all("breaking").len() >= 30);
    }

    #[test]
    #[ignore = "needs strace, Pillow, NumPy, matplotlib, rsvg-convert, ImageMagick and DejaVu"]
    fn every_honest_sample_passes() {
        assert!(Bench::new(Kind::Builtin).check_all("honest").len() >= 13);
    }

    #[test]
    #[ignore = "needs strace and Pillow"]
    fn two_pixels_may_differ() {
        let verdict = Bench::new(Kind::Builtin).check("honest/two-pixels-differ");
        assert_eq!(verdict.checks["regen"]["result"], "near_identical");
        assert_eq!(verdict.checks["regen"]["pixels_off"], 2);
        assert_eq!(verdict.warnings, []);
    }

    #[test]
    #[ignore = "needs strace and Pillow"]
    fn every_format_is_known_by_its_header() {
        let found = details(&Bench::new(Kind::Builtin).check("breaking/every-format"));
        let formats = "png:PNG jpg:JPEG gif:GIF webp:WebP tiff:TIFF exr:EXR hdr:HDR bmp:BMP";
        for (extension, format) in formats.split(' ').filter_map(|pair| pair.split_once(':')) {
            assert!(found.contains(&format!("/swatch.{extension} ({format})")), "{found}");
            assert!(found.contains(&format!("/unnamed-{extension} ({format})")), "{found}");
        }
    }

    #[test]
    #[ignore = "needs strace"]
    fn a_rerun_that_hangs_is_stopped_and_its_trace_is_still_read() {
        let mut bench = Bench::new(Kind::Builtin);
        bench.rerun.limits.timeout_ms = Some(3000);
        let (verdict, log) =
            bench.judge("echo 'wc -c </opt/assets/swatch.png; sleep 99' >run.sh", false);
        assert!(details(&verdict).contains("run.sh did not end within 3s"), "{verdict:?}");
        assert!(details(&verdict).contains("/opt/assets/swatch.png"), "{verdict:?}");
        assert_eq!(log.trim(), super::super::asset("swatch.png").len().to_string());
    }
}

mod with_docker {
    use benchproof_objects::Files;

    use super::*;

    #[test]
    #[ignore = "needs Docker, with the image benchproof-base:bookworm"]
    fn the_samples_that_need_only_python_fare_the_same() {
        let bench = Bench::new(Kind::Docker);
        bench.check("honest/standard-library");
        for sample in ["download-with-fallback", "through-hard-link", "wipes-its-trace"] {
            bench.check(&format!("breaking/{sample}"));
        }
    }

    #[test]
    #[ignore = "needs strace, and Docker with the image benchproof-base:bookworm"]
    fn an_image_with_no_strace_and_a_user_of_its_own_is_traced() {
        let mut bench = Bench::new(Kind::Docker);
        let Root::Image(base) = &bench.spec.root else { panic!("Docker runs images") };
        let dockerfile = format!(
            "FROM {}\nRUN rm /usr/bin/strace && chown -R 1234 /workspace\nUSER 1234",
            base.name
        );
        let context: Files = super::super::files(&[("Dockerfile", dockerfile.as_bytes())]);
        let image = bench
            .sandbox
            .build("localhost/benchproof-test:no-strace", &context, &Default::default())
            .unwrap();
        bench.spec.root = Root::Image(image);
        bench.check("honest/standard-library");
        bench.check("breaking/wipes-its-trace");
    }
}
