sync_notes() { git add "$file" && git commit -m notes; }
