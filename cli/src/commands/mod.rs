//! One file for each command: its `Args`, and a `run` that prints through the context's `Ui`.

mod backup;
mod benchmark;
mod board;
mod cells;
mod checkpoints;
mod cleanup;
mod clone;
mod compare;
mod completions;
mod demo;
mod doctor;
mod eval;
mod export;
mod gate;
mod go;
mod grade;
mod image;
mod import;
mod init;
mod key;
mod leases;
mod log;
mod login;
mod man;
mod points;
mod policy;
mod prices;
mod publish;
mod pull;
mod push;
mod remove;
mod rename;
mod restore;
mod resume;
mod reveal;
mod review;
mod run;
mod score;
mod seal;
mod search;
mod serve;
mod show;
mod site;
mod status;
mod store;
mod task;
pub(crate) mod trust;
mod upgrade;
mod verify;
mod view;
mod why;
mod witness;

use crate::context::Context;
use crate::failure::Result;

/// Each command's help is the comment on its `Args`. List a new one in `help.rs` too.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Demo(demo::Args),
    Eval(Box<eval::Args>),
    Init(init::Args),
    Key(key::Args),
    Task(task::Args),
    Benchmark(benchmark::Args),
    Score(score::Args),
    Gate(gate::Args),
    Run(run::Args),
    Resume(resume::Args),
    Checkpoints(checkpoints::Args),
    Seal(Box<seal::Args>),
    Doctor(doctor::Args),
    Cleanup(cleanup::Args),
    Push(push::Args),
    Grade(grade::Args),
    Review(review::Args),
    Reveal(reveal::Args),
    Remove(remove::Args),
    Image(image::Args),
    Import(import::Args),
    Board(board::Args),
    Compare(compare::Args),
    Search(search::Args),
    Policy(policy::Args),
    Prices(prices::Args),
    Publish(publish::Args),
    Clone(clone::Args),
    Pull(pull::Args),
    Verify(verify::Args),
    Trust(trust::Args),
    Witness(witness::Args),
    Export(export::Args),
    Site(site::Args),
    View(view::Args),
    Serve(serve::Args),
    Login(login::Args),
    Logout(login::LogoutArgs),
    Cells(cells::Args),
    Go(go::Args),
    Status(status::Args),
    Leases(leases::Args),
    Release(leases::ReleaseArgs),
    Points(points::Args),
    Rename(rename::Args),
    Upgrade(upgrade::Args),
    Show(show::Args),
    Why(why::Args),
    Log(log::Args),
    Store(store::Args),
    Backup(backup::Args),
    Restore(restore::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        match self {
            Self::Demo(args) => demo::run(context, args),
            Self::Eval(args) => eval::run(context, *args),
            Self::Upgrade(_) => upgrade::run(context),
            Self::Init(args) => init::run(context, args),
            Self::Key(args) => key::run(context, args),
            Self::Task(args) => task::run(context, args),
            Self::Score(args) => score::run(context, args),
            Self::Gate(args) => gate::run(context, args),
            Self::Run(args) => run::run(context, args),
            Self::Resume(args) => resume::run(context, args),
            Self::Checkpoints(args) => checkpoints::run(context, args),
            Self::Seal(args) => seal::run(context, *args),
            Self::Doctor(args) => doctor::run(context, args),
            Self::Cleanup(args) => cleanup::run(context, args),
            Self::Push(args) => push::run(context, args),
            Self::Grade(args) => grade::run(context, args),
            Self::Review(args) => review::run(context, args),
            Self::Image(args) => image::run(context, args),
            Self::Reveal(args) => reveal::run(context, args),
            Self::Import(args) => import::run(context, args),
            Self::Compare(args) => compare::run(context, args),
            Self::Search(args) => search::run(context, args),
            Self::Policy(args) => policy::run(context, args),
            Self::Prices(args) => prices::run(context, args),
            Self::Board(args) => board::run(context, args),
            Self::Publish(args) => publish::run(context, args),
            Self::Verify(args) => verify::run(context, args),
            Self::Witness(args) => witness::run(context, args),
            Self::Trust(args) => trust::run(context, args),
            Self::Export(args) => export::run(context, args),
            Self::View(args) => view::run(context, args),
            Self::Serve(args) => serve::run(context, args),
            Self::Login(args) => login::run(context, args),
            Self::Logout(_) => login::logout(context),
            Self::Benchmark(args) => benchmark::run(context, args),
            Self::Cells(args) => cells::run(context, args),
            Self::Go(args) => go::run(context, args),
            Self::Status(args) => status::run(context, args),
            Self::Leases(_) => leases::run(context),
            Self::Release(args) => leases::release(context, args),
            Self::Points(args) => points::run(context, args),
            Self::Rename(args) => rename::run(context, args),
            Self::Show(args) => show::run(context, args),
            Self::Why(args) => why::run(context, args),
            Self::Remove(args) => remove::run(context, args),
            Self::Clone(args) => clone::run(&context.locally()?, args),
            Self::Pull(args) => pull::run(&context.locally()?, args),
            Self::Store(args) => store::run(&context.locally()?, args),
            Self::Backup(args) => backup::run(&context.locally()?, args),
            Self::Restore(args) => restore::run(&context.locally()?, args),
            Self::Log(args) => log::run(context, args),
            Self::Site(args) => site::run(context, args),
            Self::Completions(args) => completions::run(context, args),
            Self::Man(args) => man::run(context, args),
        }
    }
}
