"""What `setup` did, and what `doctor` found."""

from unturn.report import words
from unturn.report.words import Json, Paint, plain


def setup(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    title, where = result["title"], plain(result["settings"])
    if not result["changed"]:
        state = "is already connected" if result["connected"] else "was not connected"
        return [f"{title} {state} in {where}. Nothing was changed.", *result["next"]]
    rows = [[("good", each["action"]), ("", plain(each["path"]))] for each in result["changed"]]
    if not result["connected"]:
        kept = "Recorded turns can still be undone."
        return [paint("strong", f"Disconnected {title}."), *words.table(rows, paint), kept]
    lines = [paint("strong", f"Connected {title}."), *words.table(rows, paint)]
    to_do = [paint("notable", f"To do: {step}") for step in result["next"]]
    if (events := result["events"]) is None:
        return lines + to_do
    what = "Its plugin undoes the files now, so OpenCode's own snapshots are off."
    if events:
        what = f"unturn now hears {words.count(len(events), 'event')}. Other settings are kept."
    then = paint("faint", "Then each prompt is a turn, and `unturn undo` takes it back.")
    return [*lines, what, *to_do, then]


def doctor(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    agents = result["agents"]
    rows = [
        [
            ("strong", agent["name"]),
            ("good", "connected") if agent["connected"] else ("faint", "not connected"),
            ("", _heard(agent)),
            ("faint", plain(", ".join(agent["settings"]))),
        ]
        for agent in agents
    ]
    problems = [f"{agent['name']}: {each}" for agent in agents for each in agent["problems"]]
    lines = [daemon(command, options, result["daemon"], paint)[0], *words.table(rows, paint)]
    if result["store"] and not result["problems"] and not result["repaired"]:
        lines.append(f"The store {plain(result['store'])} is sound.")
    lines += [f"{paint('good', 'Repaired:')} {plain(each)}" for each in result["repaired"]]
    lines += [paint("notable", plain(each)) for each in (*result["problems"], *problems)]
    if not any(agent["connected"] for agent in agents):
        lines.append("`unturn setup AGENT` connects one.")
    return lines


def daemon(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    state = f"running (pid {result['pid']})" if result["running"] else "not running"
    return [f"The daemon is {state}."]


def _heard(agent: Json) -> str:
    if agent["lastHeard"]:
        return f"last heard {words.ago(agent['lastHeard'])}"
    return "never heard" if agent["connected"] else ""


def completion(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    return [result["script"]]
