-- Text with an apostrophe first if a spreadsheet would run it as a formula. The CSV reader takes it off again.
create macro no_formula(text) as if(regexp_matches(text, '^''*[=+\-@\t\r]'), '''' || text, text)
