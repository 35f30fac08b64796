# Names each place where git keeps work that is not in HEAD. $1 is the first commit, and $2 is set
# if the patch is empty. The refs' first tips come on standard input.
read -r tips
is_missing() {
  [[ " $tips " != *" $1 "* ]] && ! git merge-base --is-ancestor "$1" HEAD &&
    [[ $(git rev-parse "$1^{tree}") != "$(git rev-parse 'HEAD^{tree}')" ]]
}

git for-each-ref --format='%(objectname) %(refname)' | while read -r tip ref; do
  is_missing "$tip" && case $ref in
    refs/stash) echo 'the stash' ;;
    refs/heads/*) echo "the branch ${ref#refs/heads/}" ;;
    *) echo "$ref" ;;
  esac
done

top=$(git rev-parse --show-toplevel)
git worktree list --porcelain | while read -r field tree; do
  [[ $field == worktree && $tree != "$top" ]] || continue
  [[ -n $(git -C "$tree" status --porcelain) ]] || is_missing "$(git -C "$tree" rev-parse HEAD)" &&
    echo "the work tree $tree"
done

# A patch holds only the id of a nested repository's commit.
git -c core.quotePath=false diff --raw "$1" HEAD | while IFS=$'\t' read -r change path; do
  [[ $change == :??????' 160000 '* ]] && echo "the nested repository $path"
done

# Every amended commit is on no branch, so these are named only if there is nothing else.
[[ -z $2 ]] || git rev-list --max-count=5 --reflog --not --all "$1" | while read -r commit; do
  is_missing "$commit" && echo "the commit ${commit:0:12}, which is on no branch"
done
exit 0
