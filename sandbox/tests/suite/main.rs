//! One set of scenarios runs on every sandbox.

#![allow(clippy::unwrap_used, clippy::panic)]

mod commands;
mod files;
mod layers;
mod leftovers;
mod limits;
mod network;
mod subject;

/// Makes a test of each scenario that every sandbox must pass.
macro_rules! scenarios {
    ($subject:expr $(, $mark:meta)?) => {
        scenarios!(@each [$(#[$mark])?] $subject;
            commands::streams_and_exit_codes_are_kept_apart,
            commands::variables_reach_the_command_and_no_argument_list,
            commands::long_output_keeps_its_start_and_end,
            commands::a_hung_command_is_stopped_whole_and_its_files_stay,
            commands::a_chore_runs_and_times_out_beside_the_main_command,
            commands::a_daemon_outlives_its_command_until_processes_are_stopped,
            files::files_cross_byte_for_byte,
            files::symlinks_never_lead_to_the_host,
            files::content_past_the_limit_is_the_tasks_fault,
            files::way_is_made_for_a_folder_or_a_file,
            files::sessions_share_nothing,
            layers::random_changes_come_back_from_their_layer,
            layers::nothing_is_written_through_a_link,
            layers::a_layer_past_the_limit_is_refused_unread,
            network::two_sessions_bind_the_same_port,
            network::connections_to_a_forwarded_port_reach_the_host,
            network::an_abandoned_download_ends_on_the_host_too
        );
    };
    (@each $marks:tt $subject:expr; $($module:ident::$name:ident),*) => {
        $(scenarios!(@one $marks $subject; $module::$name);)*
    };
    (@one [$($marks:tt)*] $subject:expr; $module:ident::$name:ident) => {
        #[test]
        $($marks)*
        fn $name() {
            crate::$module::$name(&$subject);
        }
    };
}

#[cfg(target_os = "linux")]
mod builtin;
#[cfg(target_os = "linux")]
mod ordinary_user;
mod with_docker;
mod with_kubernetes;
