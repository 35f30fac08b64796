//! Drawing the picture again, from its source alone.

use benchproof_objects::Files;
use benchproof_rules::gate::{PICTURE, Rule, SCRIPT, SOURCE, Verdict, WORKSPACE};
use benchproof_rules::records::SandboxUsed;
use benchproof_sandbox::{Calls, Command, Ending, Output, Result};
use image::RgbaImage;

use super::Gate;
use super::measurement::{Measurement, NotCompared};
use super::picture::{self, Comparison, Likeness, hundredths};

const MAX_LOG_BYTES: usize = 1 << 20;

pub(super) struct Redrawn {
    /// Its standard output is the picture, and its standard error the log.
    pub(super) output: Output,
    pub(super) trace: Vec<u8>,
    pub(super) used: SandboxUsed,
}

impl Gate<'_> {
    pub(super) fn rerun(&self, source: &Files) -> Result<Redrawn> {
        let session = self.sandbox.start(&self.spec)?;
        let folder = format!("/{WORKSPACE}");
        // A task may start the agent off with a drawing, which the submission replaces whole.
        session
            .exec(&Command::bash(&format!("cd {folder} && rm -rf {SCRIPT} {SOURCE} {PICTURE}")))?;
        session.copy_in(&folder, source)?;
        // The picture is fetched under the trace too: whatever runs afterwards may be the drawing's
        // own code, put in the place of one of the image's programs.
        let script = format!("mkdir -p out && bash {SCRIPT} >&2 && {{ cat {PICTURE}; true; }}");
        let command = Command::bash(&script)
            .cwd(&folder)
            .timeout(self.timeout)
            .cancel(&self.cancel)
            .output_limit(self.settings.size.max_png_bytes());
        let (mut output, trace) = session.exec_traced(&command, Calls::FilesAndNetwork)?;
        output.stderr.drain(..output.stderr.len().saturating_sub(MAX_LOG_BYTES));
        Ok(Redrawn { output, trace, used: session.used(Some(self.timeout)) })
    }
}

impl Redrawn {
    pub(super) fn judge(&self, submitted: Option<&RgbaImage>, gate: &Gate, verdict: &mut Verdict) {
        let rules = &gate.settings.regen;
        let measurement = match (self.picture(gate), submitted) {
            (Err(reason), _) => {
                verdict.violate(Rule::Regen, reason);
                Measurement::NotCompared { result: NotCompared::Failed }
            }
            (Ok(_), None) => Measurement::NotCompared { result: NotCompared::NothingToCompare },
            (Ok(again), Some(submitted)) => {
                let Comparison { likeness, psnr_db, pixels_off } =
                    picture::compare(submitted, &again, rules);
                if likeness == Likeness::Different {
                    let detail = format!(
                        "the rerun drew another picture: the PSNR is {psnr_db:.1} dB, and \
                         {pixels_off} pixels are off by over {}",
                        rules.channel_tolerance
                    );
                    verdict.violate(Rule::Regen, detail);
                }
                Measurement::Compared { result: likeness, psnr_db: hundredths(psnr_db), pixels_off }
            }
        };
        measurement.add_to(verdict);
    }

    /// Any status but 0 fails, as it is also how a killed tracer shows.
    fn picture(&self, gate: &Gate) -> Result<RgbaImage, String> {
        let png = Some(&self.output.stdout).filter(|png| !png.is_empty());
        match self.output.ending {
            Ending::Exited(0) => picture::read(png, gate.settings.size)
                .map_err(|fault| format!("the rerun's {PICTURE} {fault}")),
            _ if self.output.out_of_memory => Err(format!("{SCRIPT} ran out of memory")),
            _ if self.output.out_of_storage => Err(format!("{SCRIPT} ran out of storage")),
            Ending::Exited(status) => Err(format!("{SCRIPT} ended with status {status}")),
            Ending::TimedOut | Ending::Cancelled => {
                Err(format!("{SCRIPT} did not end within {:?}", gate.timeout))
            }
        }
    }
}
