"""Replays the shell session that a Markdown page shows.

The ```console blocks of a page make one bash session, in an empty folder where `data` is already
mounted on `mnt`. A command starts with "$ ", and goes on in lines that start with "> ". It must
print the lines under it, standard error included; there "..." stands for any text, over any number
of lines. A command may fail only if it is shown printing something. Other blocks are not run.
"""

import re

MARK = "\x1e"


def examples(page):
    found = []
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S):
        assert block.startswith("$ "), f"{page}: a console block must start with a command"
        for line in block.splitlines():
            if line.startswith("$ "):
                found.append([line[2:], ""])
            elif line.startswith("> ") and not found[-1][1]:
                found[-1][0] += "\n" + line[2:]
            else:
                found[-1][1] += line + "\n"
    return found


def tidy(text):
    """Editors strip what ends a line, and a value need not end with a newline."""
    return "\n".join(line.rstrip() for line in text.rstrip().splitlines())


def matches(shown, printed):
    pattern = ".*".join(map(re.escape, tidy(shown).split("...")))
    return re.fullmatch(pattern, tidy(printed), re.S)


def replay(fs, page):
    shown = examples(page)
    script = "".join(f"{command}\nprintf '{MARK}%d{MARK}' $?\n" for command, _ in shown)
    (fs.scratch / ".session").write_text(script)
    output = fs.sandbox.sh('bash "$S/.session" 2>&1')
    results = re.sub(r"\S+/\.session: line \d+", "bash", output).split(MARK)
    assert len(results) == 2 * len(shown) + 1, f"the session ended early:\n{output}"
    for (command, text), printed, status in zip(shown, results[::2], results[1::2], strict=False):
        story = f"$ {command}\n-- status {status}; printed:\n{printed}\n-- the page shows:\n{text}"
        assert matches(text, printed) and (status == "0" or text), story
