"""Grids whose cells have short loops over tables, with settings in a struct. Either may change after it was mapped."""

from .headers import plane
from .scope import Scope


def cells(scope: Scope) -> str:
    draw = scope.draw
    kind = draw.pick(["const", "static const", "", "static"])
    changes = ["", "", "settings.scale += 2;", "settings.weights[1]++;", "lent = settings.weights;\n*lent = 4;"]
    changes += ["dx[0] = 1;", "(void)memset(dy, 0, sizeof *dy);"] * ("const" not in kind)
    loaded = "a[(q * n + y + dy[q]) * m + x + dx[q]] * settings.weights[q % 2]"
    forms = [
        f"for (int q = 0; q < 5; q++) c[(q * n + y) * m + x] += {loaded};",
        f"for (int q = 0; q < 5; q++) c[(y * m + x) * 5 + q] += {loaded} + settings.scale;",
        f"element own[5], all = 0;\nfor (int q = 0; q < 5; q++) all += own[q] = {loaded};\n"
        "for (int q = 0; q < 5; q++) c[(q * n + y) * m + x] = all - own[q];",
        "for (int u = 0; u < 2; u++)\nfor (int v = 0; v < 2; v++)\n"
        "c[(2 * y + u) * 2 * m + 2 * x + v] += a[y * m + x] + dx[2 * u + v];",
        "for (int u = 0; u < 3; u++)\nfor (int v = 0; v < 3; v++)\n"
        "tensor[3 * u + v] += (long)a[y * m + x + u] * dx[v];",
    ]
    body = draw.pick(forms)
    clauses = draw.pick(["", "", "map(to: dx[:5], settings)", "firstprivate(dy)", "map(always, to: settings)"])
    region = plane(draw, 1, body, clauses + " reduction(+: tensor)" * ("tensor" in body))
    if draw.one_in(3):
        update = f"{draw.pick(changes)}\n#pragma omp target update to(dx, dy, settings)"
        region = f"#pragma omp target data map(to: dx, dy, settings)\n{{\n{update}\n{region}\n}}"
    return f"""\
n = {draw.pick([50, 40, 2])}, m = {draw.pick([54, 7])};
{kind} int dx[5] = {{0, 1, -1, 0, 0}}, dy[] = {{0, 0, 0, 1, -1}};
struct {{ int scale; element weights[2]; }} settings = {{3, {{1, 2}}}};
element *lent;
long tensor[9] = {{1}};
{draw.pick(changes)}
{region}
note_bytes(tensor, sizeof tensor);"""
