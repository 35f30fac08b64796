mod check;
mod diff;
mod objects;
mod upkeep;

use std::path::PathBuf;

use benchproof_archive::mirror::Location;

use crate::context::Context;
use crate::failure::Result;

/// Work with the store by itself: add, read, pack, check, collect and repair
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Store a file or a folder, pin it, and print its id
    Add {
        /// A file or a folder
        path: PathBuf,
    },
    /// Print an object's bytes
    Cat {
        /// An id, or a unique prefix
        id: String,
        /// Read from the withheld area, which is never published
        #[arg(long)]
        withheld: bool,
    },
    /// Write a tree, or a run's evidence, into a new or empty folder
    Checkout {
        /// An id or a unique prefix, such as `export trials` and `search` give
        id: String,
        /// The folder to write
        dir: PathBuf,
    },
    /// List what differs between two trees, two task versions, or any two nodes
    Diff {
        /// One side's id, or a unique prefix
        before: String,
        /// The other side's
        after: String,
    },
    /// Count all that an object links to
    Size {
        /// An id, or a unique prefix
        id: String,
    },
    /// List what `add` has pinned
    Pins,
    /// Let `gc` have what `add` has pinned
    Unpin {
        /// An id, or a unique prefix
        id: String,
    },
    /// Count objects, packs and bytes
    Stats,
    /// Compress similar objects together. No id changes
    Pack {
        /// Also regroup what was packed before
        #[arg(long)]
        all: bool,
    },
    /// Delete what neither the log nor a pin leads to. Withheld content is always kept
    Gc {
        /// Only count it
        #[arg(long)]
        dry_run: bool,
        /// Also remove all unpacked images that are not in use, and those fetched by digest
        #[arg(long, conflicts_with = "dry_run")]
        images: bool,
    },
    /// Read every byte, and follow every link
    Check,
    /// Save what can be saved from damaged packs, and fetch the rest
    Repair {
        /// A public copy (a folder, http(s):// or s3://), or a backup of this store, which has
        /// the withheld content too [default: what this store was cloned from]
        #[arg(long, value_name = "MIRROR")]
        from: Option<Location>,
    },
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.command {
        Command::Add { path } => objects::add(context, &path),
        Command::Cat { id, withheld } => objects::cat(context, &id, withheld),
        Command::Checkout { id, dir } => objects::checkout(context, &id, &dir),
        Command::Diff { before, after } => diff::run(context, &before, &after),
        Command::Size { id } => objects::size(context, &id),
        Command::Pins => objects::pins(context),
        Command::Unpin { id } => objects::unpin(context, &id),
        Command::Stats => upkeep::stats(context),
        Command::Pack { all } => upkeep::pack(context, all),
        Command::Gc { dry_run, images } => upkeep::gc(context, dry_run, images),
        Command::Check => check::check(context),
        Command::Repair { from } => check::repair(context, from),
    }
}
