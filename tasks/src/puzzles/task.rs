use benchproof_objects::Files;
use benchproof_rules::task::{ANSWER_FILE, ANSWER_KEY_FILE, EXAMPLE_KEY};

use super::{Error, Puzzle};

impl Puzzle {
    /// The puzzle as a task's folder, whose image is built on `base`. An example's key is public,
    /// and its samples stay off the board.
    pub fn task(&self, base: &str, is_example: bool) -> Result<Files, Error> {
        if base.is_empty() || !base.chars().all(|c| c.is_alphanumeric() || "/._-:@".contains(c)) {
            return Err(Error::BadBase { name: base.to_owned() });
        }
        let config = format!(
            "{}\n[metadata]\nsynthetic = {}\n{EXAMPLE_KEY} = {is_example}\n",
            include_str!("template/task.toml"),
            self.synthetic,
        );
        let dockerfile = format!(
            "FROM {base}\nCOPY . /environment\nRUN bash /environment/setup.sh\nWORKDIR /app\n"
        );
        let key = self.key.to_json();
        let solve = format!(
            "#!/bin/bash\ncd /app && cat > {ANSWER_FILE} <<'END'\n{key}END\n\
             git add -A && git -c user.name=oracle -c user.email=oracle@localhost commit -qm Answer\n"
        );
        let mut files = Files::new();
        files.add_file("task.toml", config)?;
        files.add_file("instruction.md", include_str!("template/instruction.md"))?;
        files.add_file("environment/Dockerfile", dockerfile)?;
        files.add_file("environment/setup.sh", include_str!("template/setup.sh"))?;
        files.add_file("environment/question.png", self.question.clone())?;
        files.add_file(&format!("tests/{ANSWER_KEY_FILE}"), key)?;
        files.add_file("solution/solve.sh", solve)?;
        Ok(files)
    }
}
