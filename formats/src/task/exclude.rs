//! An artifact's `exclude`, which Harbor hands to `tar --exclude`.

use regex::Regex;

pub struct Exclusions(Vec<Regex>);

impl Exclusions {
    /// A pattern matches whole names from any folder down, and its `*` matches `/` too.
    pub fn new(patterns: &[String]) -> Result<Self, regex::Error> {
        let compile = |pattern: &String| {
            let (mut regex, mut in_set) = ("(?s)(?:^|/)".to_owned(), false);
            let mut letters = pattern.chars().peekable();
            while let Some(letter) = letters.next() {
                match letter {
                    '*' if !in_set => regex += ".*",
                    '?' if !in_set => regex += ".",
                    '[' if !in_set => {
                        in_set = true;
                        regex += letters.next_if(|it| "!^".contains(*it)).map_or("[", |_| "[^");
                    }
                    ']' | '-' if in_set => {
                        in_set = letter == '-';
                        regex.push(letter);
                    }
                    '\\' => regex += &regex::escape(&letters.next().unwrap_or('\\').to_string()),
                    letter => regex += &regex::escape(&letter.to_string()),
                }
            }
            Regex::new(&(regex + "(?:/|$)"))
        };
        patterns.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// `path` is from the artifact's own folder.
    pub fn cover(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(&format!("./{path}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_leave_out_what_tar_does() {
        let root = tempfile::tempdir().unwrap();
        let paths = ["a.pyc", "x/a.pyc", "x/cache/f", "cache", "mycache", "x/y/z.log", "b1", "bc"];
        for path in paths {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        for pattern in
            ["*.pyc", "cache", "./cache", "x/*", "x/*.log", "b[0-9]", "b[!0-9]", "?c", "y/"]
        {
            let script = r#"tar -cf - --exclude="$0" . | tar -tf -"#;
            let mut tar = std::process::Command::new("bash");
            let kept =
                tar.args(["-c", script, pattern]).current_dir(&root).output().unwrap().stdout;
            let kept = String::from_utf8(kept).unwrap();
            let ours = Exclusions::new(&[pattern.to_owned()]).unwrap();
            for path in paths {
                let is_kept = kept.lines().any(|line| line == format!("./{path}"));
                assert_eq!(ours.cover(path), !is_kept, "{pattern} on {path}");
            }
        }
    }
}
