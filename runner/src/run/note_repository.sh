# Prints HEAD, then every ref's tip on one line, then a script that puts back all that decides what
# git does with a commit: its settings, wherever they are kept, and the tags.
git rev-parse --verify --quiet HEAD 2>/dev/null || echo
git for-each-ref --format='%(objectname)' 2>/dev/null | tr '\n' ' '
echo

own=${XDG_CONFIG_HOME:-$HOME/.config}/git
files=(/etc/gitconfig /etc/gitattributes "$HOME/.gitconfig" "$own"/{config,attributes,ignore})
if folder=$(git rev-parse --absolute-git-dir 2>/dev/null); then
  files+=("$folder"/{config,config.worktree,info/attributes,info/exclude,info/grafts})
  # Left by a command that was killed.
  printf 'rm -f -- %q\n' "$folder/index.lock"
fi
for file in "${files[@]}"; do
  if [[ -f $file ]]; then
    IFS= read -r -d '' text <"$file"
    printf 'printf %%s %q >%q\n' "$text" "$file"
  else
    printf 'rm -f -- %q\n' "$file"
  fi
done
echo "git update-ref --stdin <<'END OF TAGS'"
git for-each-ref --format='update %(refname) %(objectname)' refs/tags 2>/dev/null
echo 'END OF TAGS'
