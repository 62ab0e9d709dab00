//! Programs are made from known files as hosts make them, and each mapped place must be the true one.

use std::rc::Rc;

use clsan_source_map::{Candidate, Evidence, File, Language, Origin, Position, Program};
use fastrand::Rng;

fn candidate(path: &str, text: &str, evidence: Evidence) -> Candidate {
    let language = match path.rsplit('.').next() {
        Some("cl") => Language::OpenCl,
        Some("py") => Language::Script,
        _ => Language::Host,
    };
    Candidate { path: path.into(), file: Rc::new(File::new(text.into(), language)), evidence, distance: 0 }
}

fn position(text: &str, offset: usize) -> Position {
    let before = &text[..offset];
    let column = offset - before.rfind('\n').map_or(0, |end| end + 1) + 1;
    Position { line: before.matches('\n').count() as u32 + 1, column: column as u32 }
}

fn locate(program: &Program, at: Position, candidates: &[Candidate]) -> Option<(String, Position)> {
    let anchor = program.anchor(at, Some("second"))?;
    let origin = Origin::among(candidates, program, &program.definition(anchor));
    origin.locate(program, anchor).map(|(candidate, at)| (candidate.path.to_string_lossy().into_owned(), at))
}

/// The file and line of the last `marker` in a program.
fn place(program: &str, marker: &str, candidates: &[Candidate]) -> Option<String> {
    let at = position(program, program.rfind(marker).unwrap());
    locate(&Program::new(program.into()), at, candidates).map(|(path, at)| format!("{path}:{}", at.line))
}

const SHIFT: &str = "kernel void shift(global int *in, global int *out) {
    int i = get_global_id(0);
    out[i] = in[i + 1];
}
";

#[test]
fn equal_files_are_told_apart_only_by_evidence() {
    let found = |evidence: [Evidence; 2]| {
        place(SHIFT, "in[", &[candidate("a.cl", SHIFT, evidence[0]), candidate("b.cl", SHIFT, evidence[1])])
    };
    assert_eq!(found([Evidence::Nearby, Evidence::Involved]).unwrap(), "b.cl:3");
    assert_eq!(found([Evidence::JustRead, Evidence::Involved]).unwrap(), "a.cl:3");
    assert_eq!(found([Evidence::Nearby; 2]), None);
    assert_eq!(found([Evidence::JustRead; 2]), None);
}

#[test]
fn a_file_with_other_code_does_not_fit() {
    for (old, new) in
        [("shift", "other"), ("i + 1", "i + 2"), ("(0);", "(0); i--;"), ("int *in", "char *in"), ("}", "i++; }")]
    {
        for evidence in [Evidence::Nearby, Evidence::JustRead] {
            assert_eq!(place(SHIFT, "out[", &[candidate("a.cl", &SHIFT.replace(old, new), evidence)]), None, "{new}");
        }
    }
}

#[test]
fn a_comment_and_a_hosts_own_function_do_not_fit() {
    let helper = "int clamped(int index, int size) { return index < 0 ? 0 : index >= size ? size - 1 : index; }\n";
    let program = format!("{helper}{SHIFT}");
    let rest = "int main(void) { return clamped(1, 2) + clamped(3, 4); }";
    let host = |text: String| place(&program, "return", &[candidate("a.c", &text, Evidence::Involved)]);
    assert_eq!(host(format!("{helper}{rest}")), None);
    assert_eq!(host(format!("/* \"{helper}\" */{rest}")), None);
    assert_eq!(host(format!("{helper}char *text = QUOTE({helper});{rest}")).unwrap(), "a.c:2");
}

#[test]
fn a_piece_beats_a_dump_of_the_whole_and_a_generated_header() {
    let program = format!("#define N 4\n{SHIFT}");
    let header = format!("char *text = R\"({program})\";");
    let piece = |evidence| candidate("a.cl", SHIFT, evidence);
    let found = place(&program, "in[", &[piece(Evidence::JustRead), candidate("dump.cl", &program, Evidence::Nearby)]);
    assert_eq!(found.unwrap(), "a.cl:3");
    let found = place(&program, "in[", &[piece(Evidence::Nearby), candidate("a.h", &header, Evidence::Nearby)]);
    assert_eq!(found.unwrap(), "a.cl:3");
}

#[test]
fn a_template_fits_around_its_placeholders() {
    for placeholder in ["${type}", "%(type)s", "{0}", "@TYPE@", "TYPE", "\"\"\" + name + \"\"\""] {
        let script = format!("import os\ntext = \"\"\"{}\"\"\"", SHIFT.replace("int *", &format!("{placeholder} *")));
        let found = place(SHIFT, "in[", &[candidate("a.py", &script, Evidence::Involved)]);
        assert_eq!(found.as_deref(), Some("a.py:4"), "{placeholder}");
    }
    let filled = format!("text = '''{}'''", SHIFT.replace("in[i + 1]", "%s"));
    assert_eq!(place(SHIFT, "in[", &[candidate("a.py", &filled, Evidence::Involved)]), None);
}

#[test]
fn the_branch_that_the_host_took_is_found() {
    let header = r#"
        text += "kernel void shift(global int *in, global int *out) {\n int i = get_global_id(0);\n";
        if (is_far) text += "out[i] = in[i + 2];\n";
        else text += "out[i] = in[i + 1];\n";
        text += "}\n";"#;
    assert_eq!(place(SHIFT, "out[", &[candidate("a.hpp", header, Evidence::Involved)]).unwrap(), "a.hpp:4");
}

#[test]
fn without_a_column_a_long_line_needs_a_name() {
    let host = "QUOTE(\nkernel void first(global int *a) { *a = 1; }\nkernel void second(global int *a) { *a = 2; }\n)";
    let found = |code: &str, host: &str| {
        let candidates = [candidate("a.c", host, Evidence::Involved)];
        locate(&Program::new(code.replace('\n', " ")), Position { line: 1, column: 0 }, &candidates)
            .map(|(_, at)| at.line)
    };
    assert_eq!(found(&host[6..host.len() - 1], host), Some(3));
    let host = host.replace("second", "third");
    assert_eq!(found(&host[6..host.len() - 1], &host), None);
}

/// Marks the places to look up. It is removed from the texts before they are used.
const MARK: char = '\u{1}';

/// The lines of a function. Few statements exist, so that they recur within and between files.
fn function(rng: &mut Rng, name: &str) -> Vec<String> {
    let statements = [
        "out[i] ^= in[i + 1] * 2;",
        "out[i] ^= in[i + 1] * 3; // it's \"odd\" {",
        "^barrier(CLK_LOCAL_MEM_FENCE);",
        "/* } */ if (i > 2) { ^out[i - 1] = 0; }",
        "^printf(\"%d: {\\n\", out[i]);",
        "out[i] = (float)^in[i] / 'a';",
        "",
    ];
    let mut lines = vec![
        format!("kernel void {name}(global float *in, global float *out) {{"),
        "\tint i = get_global_id(0);".into(),
    ];
    lines.extend(
        (0..rng.usize(2..9))
            .map(|_| format!("    {}", statements[rng.usize(..statements.len())].replace('^', "\u{1}"))),
    );
    lines.push("}".into());
    lines
}

fn without_comments(line: &str) -> String {
    line.split(" //").next().unwrap().replace("/* } */", "").trim().into()
}

fn escaped(line: &str) -> String {
    line.replace('\\', r"\\").replace('"', "\\\"")
}

/// A file that holds these lines in some way: its extension, its text, and what the program gets from it.
fn embed(rng: &mut Rng, lines: &[String]) -> (&'static str, String, String) {
    let each = |form: &dyn Fn(&str) -> String| lines.iter().map(|line| form(line)).collect::<String>();
    let plain = each(&|line| format!("{line}\n"));
    match rng.usize(..10) {
        0 => ("cl", plain.clone(), plain),
        1 => (
            "cl",
            format!("/* A licence,\n   over two lines. */\n{plain}"),
            each(&|line| without_comments(line) + "\n").replace("\n\n", "\n"),
        ),
        2 => ("cl", format!("#include \"editor.h\"\n{plain}"), plain),
        3 => (
            "c",
            format!("char quote = '\"';\nchar *text =\n{};", each(&|line| format!("  \"{}\\n\"\n", escaped(line)))),
            plain,
        ),
        4 => ("c", format!("char *text = \"\\\n{}\";", each(&|line| format!("{}\\n\\\n", escaped(line)))), plain),
        5 => ("cpp", format!("auto pattern = \"kernels/*.cl\";\nauto text = R\"cl({plain})cl\";"), plain),
        6 => (
            "c",
            format!("#define QUOTE(...) #__VA_ARGS__\nchar *text = QUOTE({plain});"),
            each(&|line| without_comments(line) + " ") + "\n",
        ),
        7 => ("py", format!("half = 1 // 2  # it's\ntext = r'''{plain}'''"), plain),
        8 => ("rs", format!("const TEXT: &'static str = r#\"{plain}\"#;"), plain),
        _ => {
            let append = |line: &str| {
                format!(
                    "text.append(\"{}\\n\");\n",
                    escaped(line).replace("global float", "global \"); text.append(type); text.append(\"")
                )
            };
            ("hpp", each(&append), plain)
        }
    }
}

/// A text without its marks, and their positions.
fn unmarked(text: &str) -> (String, Vec<Position>) {
    let plain = text.replace(MARK, "");
    let marks =
        text.match_indices(MARK).enumerate().map(|(earlier, (offset, _))| position(&plain, offset - earlier)).collect();
    (plain, marks)
}

#[test]
fn every_mapped_place_is_the_true_one() {
    let mut mapped = 0;
    let mut total = 0;
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let shared = function(rng, "shared");
        let mut program = String::from("#define WIDTH 32\ntypedef int sample;\n");
        let mut truths = Vec::new();
        let mut candidates = Vec::new();
        for number in 0..rng.usize(2..6) {
            let mut functions: Vec<_> =
                (0..rng.usize(1..4)).map(|index| function(rng, &format!("k{number}_{index}"))).collect();
            let is_used = number == 0 || rng.bool();
            // The true file of this one is sometimes withheld, and then no other may be taken for it.
            let is_withheld = number > 0 && is_used && rng.bool();
            if number == 0 || !is_used {
                functions.insert(rng.usize(..=functions.len()), shared.clone());
            }
            let (extension, text, part) = embed(rng, &functions.concat());
            let path = format!("{number}.{extension}");
            let (text, marks) = unmarked(&text);
            if is_used {
                program += &part;
                truths.extend(marks.into_iter().map(|at| (!is_withheld).then(|| (path.clone(), at))));
            }
            if !is_withheld {
                candidates.push(candidate(
                    &path,
                    &text,
                    if rng.bool() { Evidence::Nearby } else { Evidence::Involved },
                ));
            }
        }
        let (text, marks) = unmarked(&program);
        let program = Program::new(text);
        for (at, truth) in marks.into_iter().zip(truths) {
            let found = locate(&program, at, &candidates);
            assert!(found.is_none() || found == truth, "seed {seed}, {at:?}: {found:?} is not {truth:?}");
            mapped += usize::from(found.is_some());
            total += usize::from(truth.is_some());
        }
    }
    assert!(mapped * 100 >= total * 97, "only {mapped} of {total} places were mapped");
}

#[test]
fn any_text_is_safe_to_parse() {
    let pieces = [
        "\"",
        "'",
        "\\",
        "\n",
        "/*",
        "*/",
        "//",
        "R\"x(",
        "r#",
        "\"\"\"",
        "é",
        "#if",
        "#else",
        "{",
        "}",
        "(",
        ";",
        "a ",
        "kernel void",
        "$",
    ];
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let text: String = (0..rng.usize(..30)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let program = Program::new(text.clone());
        program.first_kernel();
        let other = text.replacen("a ", "b ", 1);
        let candidates = [candidate(["a.cl", "a.c", "a.py"][rng.usize(..3)], &other, Evidence::Involved)];
        if let Some((_, at)) = locate(&program, Position { line: rng.u32(..3), column: rng.u32(..9) }, &candidates) {
            assert!(candidates[0].file.line(at.line).is_some_and(|line| line.len() >= at.column as usize), "{text:?}");
        }
    }
}
