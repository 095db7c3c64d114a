//! Which modules a `Puppetfile` names. It is Ruby, and only its `mod 'name'` lines are read.

pub(super) fn modules(bytes: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(bytes).lines().filter_map(module_on).collect()
}

fn module_on(line: &str) -> Option<String> {
    let call = line.trim_start_matches('\u{feff}').trim_start().strip_prefix("mod")?;
    let quoted = call.trim_start_matches([' ', '\t', '(']).strip_prefix(['\'', '"'])?;
    let (title, _) = quoted.split_once(['\'', '"'])?;
    title.rsplit(['/', '-']).next().map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_form_of_mod_is_read_and_comments_are_not() {
        let text = b"moduledir 'x'\nmod 'acme-a', '1.0'\r\n  mod(\"acme/b\")\n# mod 'c'\nmod 'd',\n :git => 'e'";
        assert_eq!(super::modules(text), ["a", "b", "d"]);
    }
}
