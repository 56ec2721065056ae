//! Advice for a base that the clone lacks.

/// The command after which `name` resolves, if the remote has it.
pub(super) fn fetch_command(name: &str, remotes: &[&str], is_shallow: bool) -> String {
    let (reference, steps_back) = name.split_at(name.find(['~', '^']).unwrap_or(name.len()));
    let depth = match (is_shallow, steps_back) {
        (false, _) => "",
        (true, "") => " --depth=1",
        (true, _) => " --unshallow",
    };
    let default_remote =
        remotes.first().copied().filter(|_| !remotes.contains(&"origin")).unwrap_or("origin");
    let is_commit_id =
        reference.len() >= 7 && reference.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_release = reference.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let words = match reference.trim_start_matches("refs/remotes/").split_once('/') {
        Some((remote, branch)) if remote == default_remote || remotes.contains(&remote) => {
            vec![remote.to_owned(), format!("+{branch}:refs/remotes/{remote}/{branch}")]
        }
        // A server takes only whole commit ids.
        _ if is_commit_id && reference.len() < 40 => {
            return format!("git fetch{}", if is_shallow { " --unshallow" } else { "" });
        }
        _ if matches!(reference, "HEAD" | "@") => vec![default_remote.to_owned()],
        _ if is_commit_id => vec![default_remote.to_owned(), reference.to_owned()],
        _ if is_release => vec![default_remote.to_owned(), "tag".to_owned(), reference.to_owned()],
        _ => vec![default_remote.to_owned(), format!("{reference}:{reference}")],
    };
    let words = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    format!("git fetch{depth} {words}")
}

#[cfg(test)]
mod tests {
    use super::fetch_command;

    #[test]
    fn the_fetch_command_fits_the_kind_of_name() {
        let shallow = |name| fetch_command(name, &["origin"], true);
        assert_eq!(
            shallow("origin/main"),
            "git fetch --depth=1 origin +main:refs/remotes/origin/main"
        );
        assert_eq!(shallow("HEAD~2"), "git fetch --unshallow origin");
        assert_eq!(shallow("v1.2.0"), "git fetch --depth=1 origin tag v1.2.0");
        assert_eq!(shallow("a;b"), "git fetch --depth=1 origin 'a;b:a;b'");
        assert_eq!(
            fetch_command("release/1", &["upstream"], false),
            "git fetch upstream release/1:release/1"
        );
    }
}
