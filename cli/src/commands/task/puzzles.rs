use std::path::PathBuf;

use benchproof_rules::Label;
use benchproof_tasks::puzzles::{self, MAX_FRAGMENTS, Puzzle, Puzzles, Written};

use crate::context::Context;
use crate::failure::Result;

/// Make adjacency tasks by breaking a picture into turned, shuffled, labelled fragments
#[derive(clap::Args)]
pub(super) struct Generate {
    /// How many tasks
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    count: u32,
    /// How many fragments each has, from 3 to 26
    #[arg(
        long,
        default_value_t = 8,
        value_parser = clap::value_parser!(u8).range(3..=i64::from(MAX_FRAGMENTS))
    )]
    fragments: u8,
    /// A PNG or JPEG to break [default: a new painted wall for each task]
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    /// The tasks are called NAME-1, NAME-2 and so on
    #[arg(long, default_value = "synthetic")]
    name: Label,
    #[command(flatten)]
    output: Output,
}

/// Make adjacency tasks from a folder of pictures and edge lists
///
/// Each task is NAME.json, as {"edges": [{"a": "A", "b": "C"}]}, beside either NAME.png or
/// NAME.jpg, which shows labelled fragments; or a folder NAME with a picture of each fragment,
/// which the edges name without the ending.
#[derive(clap::Args)]
pub(super) struct FromPictures {
    /// The folder of pictures and edge lists
    #[arg(value_name = "DIR")]
    pictures: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Output {
    /// The folder to make the tasks in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Any text. Whoever knows or guesses it can work out the answers [default: random]
    #[arg(long)]
    seed: Option<String>,
    /// Make public examples: their answer keys are published, and they are not scored
    #[arg(long)]
    example: bool,
    /// The image that each task's Dockerfile starts from. It needs bash and git
    #[arg(long, value_name = "IMAGE", default_value = "benchproof-base:bookworm")]
    base: String,
}

#[derive(serde::Serialize)]
struct Made<'a> {
    seed: &'a str,
    tasks: &'a [Written],
}

pub(super) fn generate(context: &Context, args: &Generate) -> Result {
    let picture = args.picture.as_deref().map(puzzles::read_picture).transpose()?;
    args.output.write(context, |seed| {
        Puzzle::series(&args.name, args.count, seed, args.fragments, picture.as_ref())
    })
}

pub(super) fn from_pictures(context: &Context, args: &FromPictures) -> Result {
    args.output.write(context, |seed| puzzles::read_collection(&args.pictures, seed))
}

impl Output {
    fn write(
        &self,
        context: &Context,
        make: impl FnOnce(&str) -> std::result::Result<Puzzles, puzzles::Error>,
    ) -> Result {
        let seed = self.seed.clone().map_or_else(puzzles::random_seed, Ok)?;
        let tasks = puzzles::write_tasks(make(&seed)?, &self.output, &self.base, self.example)?;
        let line = |task: &Written| format!("Made {}, with {} edges\n", task.folder, task.edges);
        let mut text: String = tasks.iter().map(line).collect();
        if self.seed.is_none() {
            text += &format!("The seed is {seed}. Keep it as secret as the answers.");
        }
        context.ui.result(&Made { seed: &seed, tasks: &tasks }, || text)
    }
}
