//! The files that are kept out of a base, a saved diff and a race's winner.

/// Whether a file's name says that it holds keys or passwords.
pub fn is_credential(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let starts = |openings: &[&str]| openings.iter().any(|opening| name.starts_with(opening));
    ends(&[".env", ".pem", ".key", ".p12", ".pfx", ".netrc"])
        || (starts(&[".env."]) && !ends(&[".example", ".sample", ".template"]))
        || (starts(&["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]) && !ends(&[".pub"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credential_files_are_known_by_name() {
        assert!(
            [".env", "a/.env.local", "prod.env", "x/Server.PEM", "a.key", ".ssh/id_rsa"]
                .into_iter()
                .all(is_credential)
        );
        assert!(
            ![".env.example", "id_rsa.pub", "src/key.rs", "env", "a.key/b"].into_iter().any(is_credential)
        );
    }
}
