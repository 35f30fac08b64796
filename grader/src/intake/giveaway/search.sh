# Prints the lines that hold a probe, in the image's files and in the objects of its git repositories.
# Standard input is the probes, one a line. The arguments are folders to leave out.
export LC_ALL=C
type find grep cut mktemp >/dev/null && probes=$(mktemp) && cat >"$probes" || exit
left_out=(-path /proc -o -path /sys -o -path /dev -o -path "$probes")
for folder; do left_out+=(-o -path "$folder"); done

find / \( "${left_out[@]}" \) -prune -o -type f -size -8192k -exec grep -IHF -f "$probes" {} + 2>/dev/null |
  cut -b -4000

# Every object, whether or not a branch or the reflog still leads to it.
echo '@@object ' >>"$probes"
find / \( "${left_out[@]}" \) -prune -o -type d -name objects -print 2>/dev/null |
  while IFS= read -r objects; do
    repository=${objects%/objects}
    [[ -f $repository/HEAD && -d $repository/refs ]] || continue
    type git >/dev/null || exit
    echo "@@repository $repository"
    git --git-dir="$repository" cat-file --batch-all-objects --unordered --buffer \
      --batch=$'\n@@object %(objectname)' </dev/null |
      grep -aF -f "$probes" | grep -av -B1 '^@@object ' | cut -b -4000
  done
