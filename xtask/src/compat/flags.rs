//! The command lines: each flag stays, with its variable and its way of taking a value.

/// The entries of a `--help`, each as its words: `--listen <> AOI_LISTEN` is a flag that takes a
/// value and has a variable. Positional arguments are `[]`.
fn entries(help: &str) -> Vec<Vec<String>> {
    let mut entries: Vec<Vec<String>> = Vec::new();
    for line in help.lines() {
        let text = line.trim_start();
        // Descriptions are indented further than the entries' heads.
        if (2..=6).contains(&(line.len() - text.len())) && text.starts_with(['-', '[', '<']) {
            let head = text.split("  ").next().unwrap_or_default();
            entries.push(head.split([' ', ',']).filter_map(without_value_name).collect());
        }
        let variables = text.split([' ', '=', ']']).filter(|word| word.starts_with("AOI_"));
        if let Some(entry) = entries.last_mut() {
            entry.extend(variables.map(String::from));
        }
    }
    entries
}

fn without_value_name(word: &str) -> Option<String> {
    let kept = word.chars().filter(|c| word.len() == 2 || !(c.is_uppercase() || *c == '_'));
    let kept: String = kept.collect();
    match kept.chars().next()? {
        '<' => Some("<>".into()),
        _ => Some(kept),
    }
}

/// The lines of `pinned` that `help` does not offer.
pub fn breaks(pinned: &str, help: &str) -> Vec<String> {
    let offered = entries(help);
    let stays = |line: &&str| {
        let takes_value = |entry: &[String]| entry.iter().any(|word| word == "<>");
        let old: Vec<String> = line.split(' ').map(String::from).collect();
        offered.iter().any(|new| {
            old.iter().all(|word| new.contains(word)) && takes_value(&old) == takes_value(new)
        })
    };
    let lost = pinned.lines().filter(|line| !stays(line));
    lost.map(|line| format!("gone or changed: {line}")).collect()
}

#[test]
fn only_additions_pass() {
    let pinned = "[]\n--listen <> AOI_LISTEN\n--events\n--keep-gaps[=<>]\n-V --version";
    let help = "Arguments:
  [SOURCE]  A file
Options:
      --listen <ADDR>         Where [env:
                              AOI_LISTEN=]
      --events                Print them, as
                              --listen does not
      --keep-gaps[=<FRAMES>]  Keep
  -V, --version               Print it";
    for (old, new, broken) in [
        ("Options:", "Options:\n      --more <N>  More", 0),
        ("<ADDR>", "<HOST:PORT>", 0),
        ("--listen <", "--bind <", 1),
        ("AOI_LISTEN", "AOI_BIND", 1),
        ("--events  ", "--events <N>", 1),
        ("[=<FRAMES>]", " <FRAMES>", 1),
        ("[SOURCE]", "<SOURCE>", 1),
        ("-V,", "   ", 1),
    ] {
        assert!(help.contains(old));
        assert_eq!(breaks(pinned, &help.replace(old, new)).len(), broken, "{new}");
    }
}
