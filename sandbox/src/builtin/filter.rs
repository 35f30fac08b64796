//! The system calls that a session's commands are denied.
//!
//! They are those that reach past the namespaces, or open much of the kernel to a root of its own
//! user namespace. `ptrace` and `seccomp` stay, for tracing, and `setns` for entering the session.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use crate::error::Cause;

type Call = libc::c_long;
/// A call with no rules is always denied, and any other if one of its rules matches.
type Denials = Vec<(Call, Vec<SeccompRule>)>;

/// `open_tree_attr`, which `libc` does not name. New calls have one number on every architecture.
const OPEN_TREE_ATTR: Call = 467;

const FORBIDDEN: &[Call] = &[
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_open_tree,
    OPEN_TREE_ATTR,
    libc::SYS_move_mount,
    libc::SYS_mount_setattr,
    libc::SYS_fsopen,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fspick,
    libc::SYS_open_by_handle_at,
    libc::SYS_quotactl,
    libc::SYS_fanotify_init,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
    libc::SYS_acct,
    libc::SYS_swapon,
    libc::SYS_swapoff,
    libc::SYS_reboot,
    libc::SYS_kexec_load,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
];

/// Programs do without these on a kernel that lacks them. A filter cannot read `clone3`'s flags.
const ABSENT: &[Call] = &[
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_memfd_secret,
    libc::SYS_clone3,
];

const NAMESPACES: [libc::c_int; 7] = [
    libc::CLONE_NEWCGROUP,
    libc::CLONE_NEWIPC,
    libc::CLONE_NEWNET,
    libc::CLONE_NEWNS,
    libc::CLONE_NEWPID,
    libc::CLONE_NEWUSER,
    libc::CLONE_NEWUTS,
];

/// A network namespace does not confine all the others: vsock reaches a virtual machine's host.
const SOCKET_FAMILIES: [libc::c_int; 4] =
    [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

/// Binds the calling thread for good, with every process that it starts.
pub(super) fn apply(storage_bytes: Option<u64>) -> Result<(), Cause> {
    let always = |calls: &[Call]| calls.iter().map(|call| (*call, Vec::new())).collect::<Denials>();
    let mut forbidden = always(FORBIDDEN);
    forbidden.push((libc::SYS_clone, any_flag_of(&NAMESPACES)?));
    let with_time = [&NAMESPACES[..], &[libc::CLONE_NEWTIME]].concat();
    forbidden.push((libc::SYS_unshare, any_flag_of(&with_time)?));
    deny(forbidden, libc::EPERM)?;
    deny(always(ABSENT), libc::ENOSYS)?;

    let is_not = |family| first_argument(SeccompCmpOp::Ne, family);
    let other =
        SeccompRule::new(SOCKET_FAMILIES.into_iter().map(is_not).collect::<Result<_, _>>()?)?;
    let sockets =
        vec![(libc::SYS_socket, vec![other.clone()]), (libc::SYS_socketpair, vec![other])];
    deny(sockets, libc::EAFNOSUPPORT)?;

    // One such call can take a whole disk, sooner than any watch could see it.
    let Some(bytes) = storage_bytes else { return Ok(()) };
    let too_long = SeccompCondition::new(3, SeccompCmpArgLen::Qword, SeccompCmpOp::Gt, bytes)?;
    deny(vec![(libc::SYS_fallocate, vec![SeccompRule::new(vec![too_long])?])], libc::ENOSPC)
}

fn first_argument(is: SeccompCmpOp, value: libc::c_int) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(0, SeccompCmpArgLen::Dword, is, value as u64)
}

fn any_flag_of(flags: &[libc::c_int]) -> Result<Vec<SeccompRule>, BackendError> {
    let is_set = |flag: &libc::c_int| first_argument(SeccompCmpOp::MaskedEq(*flag as u64), *flag);
    flags.iter().map(|flag| SeccompRule::new(vec![is_set(flag)?])).collect()
}

fn deny(denials: Denials, errno: libc::c_int) -> Result<(), Cause> {
    // The x32 interface has the same calls, with this bit set.
    const X32: Call = if cfg!(target_arch = "x86_64") { 0x4000_0000 } else { 0 };
    let both = |(call, rules): (Call, Vec<_>)| [(call | X32, rules.clone()), (call, rules)];
    let rules: BTreeMap<_, _> = denials.into_iter().flat_map(both).collect();
    let (refusal, architecture) = (SeccompAction::Errno(errno as u32), std::env::consts::ARCH);
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, refusal, architecture.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
