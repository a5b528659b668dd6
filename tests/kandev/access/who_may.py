"""Who may use each route: the least role, the methods, and the path with `*` for a parameter.

`anyone` needs no sign-in, and `account` needs no role. A `!` bars an agent's token. Outside the API
no token counts at all.
"""

API = """
account   GET               me/
account!  POST              me/password/
account!  POST              me/email/
account!  GET POST          tokens/
account!  DELETE            tokens/*/
operator! GET POST          people/
operator! GET PATCH         people/*/
operator! POST              people/*/password-link/
operator! GET               audit/
operator! GET PUT DELETE    provider/
operator! POST              provider/test/
operator! GET POST          providers/
operator! GET PUT PATCH DELETE providers/*/
operator! POST              providers/*/test/

viewer    GET               cards/
member    POST              cards/
member    POST              chat/
viewer    GET               cards/*/
member    PATCH DELETE      cards/*/
member    POST              cards/*/move/
member    POST              cards/*/retry/
member    POST              cards/*/after/add/
member    POST              cards/*/after/remove/
viewer    GET               cards/*/messages/
member    POST              cards/*/messages/
member!   POST              cards/*/decisions/
member!   POST              cards/*/proposal/apply/
member    POST              cards/*/proposal/reject/
member    POST              cards/*/proposal/rename/
member    POST              cards/*/proposal/revise/
member    POST              cards/*/proposal/rebuild/
member    POST              cards/*/proposal/leave-out/
viewer    POST              cards/*/proposal/rehearse/

operator  POST              cards/*/coding/
operator  POST              cards/*/coding/carry/
operator  POST              cards/*/coding/go-on/
operator  POST              cards/*/coding/start-afresh/
operator! POST              cards/*/land/
operator! POST              cards/land/
viewer    GET               cards/*/worktree/
member    DELETE            cards/*/worktree/
viewer    GET               cards/*/worktree/patch/
viewer    GET               repositories/
operator! POST              repositories/
viewer    GET               repositories/*/
operator! PUT PATCH DELETE  repositories/*/
viewer    GET               repositories/*/trial/
operator! POST              repositories/*/trial/
operator! POST              repository-suggestions/
viewer    GET               coding-runs/*/
viewer    GET               coding-runs/*/diff/
viewer    GET               coding-runs/*/log/
viewer    GET               coding-runs/*/patch/
member    POST              coding-runs/*/abort/
operator  POST              coding-runs/*/decide/
operator  POST              coding-runs/*/review/
operator! POST              coding-runs/*/reopen/
operator! POST              coding-runs/*/send-back/
operator  POST              coding-runs/*/retry-execute/
operator  POST              coding-runs/*/retry-review/
operator! POST              coding-runs/*/extend/

viewer    GET               workflows/
member    POST              workflows/
viewer    POST              workflows/analyze/
member    POST              workflows/draft/
member    POST              workflows/*/revise/
member    POST              workflows/import/
viewer    GET               workflows/*/
member    PUT PATCH DELETE  workflows/*/
member    PUT               workflows/*/source/
viewer    GET               workflows/*/export/
viewer    GET               workflows/*/firings/
viewer    GET               workflows/*/hook-deliveries/
viewer    GET               workflows/*/versions/
viewer    POST              workflows/*/rehearse/
member    POST              workflows/*/restore/
member    POST              workflows/*/run/
operator! POST              workflows/*/arm/
operator  POST              workflows/*/disarm/
operator! POST              workflows/*/hook/
operator  DELETE            workflows/*/hook/
nobody    POST              hooks/*/
viewer    POST              sources/check/
viewer    POST              schedules/preview/

viewer    GET               runs/
viewer    GET               runs/*/
viewer    GET               runs/*/events/
member    POST              runs/*/cancel/
member!   POST              runs/*/answer/
member!   POST              runs/*/retry/
member!   POST              runs/*/restart/
viewer    GET               notifications/
viewer!   POST              notifications/read/
member!   POST              runs/*/dismiss/
viewer    GET               deliveries/
viewer    GET               channels/
operator! POST              channels/
viewer    GET               channels/*/
operator! PUT PATCH DELETE  channels/*/
viewer    GET               channels/*/messages/
viewer    GET               channels/*/uses/
operator! POST              channels/*/test/
viewer    GET               connections/
operator! POST              connections/
viewer    GET               connections/*/
operator! PUT PATCH DELETE  connections/*/
operator! POST              connections/*/test/
operator! POST              connections/*/discover/
viewer    GET               tools/
viewer    GET               teammates/
operator! POST              teammates/
viewer    GET               teammates/*/
operator! PUT PATCH DELETE  teammates/*/
viewer    GET               teammates/*/uses/
viewer    GET               prices/
operator! POST              prices/
viewer    GET               prices/*/
operator! PUT PATCH DELETE  prices/*/
viewer    GET               budgets/
operator! POST              budgets/
viewer    GET               budgets/*/
operator! PUT PATCH DELETE  budgets/*/
viewer    GET               pause/
operator! POST              pause/
"""

# These take a token or a cookie.
BESIDE_THE_API = """
account   GET       api/schema/
viewer    GET       metrics
"""

PAGES = """
anyone    GET       healthz
anyone    GET POST  login/
anyone    GET       login/*/
anyone    GET POST  password/
anyone    GET POST  password/*/
account   POST      logout/
account   GET       people/
operator  GET       people/audit/
account   GET       api/docs/
account   GET       stalled/
viewer    GET       events/
viewer    GET       /
viewer    GET       cards/*/
viewer    GET       morning/
viewer    GET       needs-you/
viewer    GET       needs-you/count/
viewer    GET       workflows/
viewer    GET       workflows/new/examples/
member    GET       workflows/new/graph/
member    GET       workflows/new/pipeline/
viewer    GET       workflows/*/
member    GET       workflows/*/edit/
viewer    GET       workflows/*/versions/
viewer    GET       workflows/*/versions/*/
viewer    POST      diagnostics/
viewer    GET       repositories/
viewer    GET       repositories/*/
operator  GET POST  repositories/new/git/
operator  GET POST  repositories/*/edit/
viewer    GET       connections/
viewer    GET       connections/*/
operator  GET       connections/new/*/
viewer    GET       channels/
viewer    GET       channels/*/
operator  GET       channels/*/settings/
viewer    GET       notifications/
viewer    GET       notifications/count/
viewer    GET       agents/
operator  GET       agents/providers/*/
operator  GET       agents/providers/add/*/
operator  GET       agents/add-teammate/
viewer    GET       agents/teammates/*/
viewer    GET       setup/
viewer    GET       spend/budgets/
viewer    GET       spend/prices/
viewer    GET       spend/
viewer    GET       runs/
viewer    GET       runs/*/

viewer    GET       admin/
viewer    GET       admin/*/
viewer    GET       admin/jsi18n/
viewer    GET       admin/password_change/
viewer    GET       admin/password_change/done/
operator  POST      admin/agents/pause/
operator  POST      admin/agents/resume/
superuser GET POST  admin/auth/user/*/password/
member    GET POST  admin/workflows/workflow/add/graph/
member    GET POST  admin/workflows/workflow/import/
viewer    GET       admin/workflows/workflow/*/source/
member    POST      admin/workflows/workflow/*/source/
viewer    GET       admin/workflows/workflow/*/export/*/
viewer    GET       admin/workflows/workflow/*/versions/*/
member    POST      admin/workflows/workflow/*/versions/*/
member    GET POST  admin/workflows/workflow/*/run/
operator  POST      admin/workflows/workflow/*/switch/*/
"""

# Who may read, add, change and delete.
ADMIN = """
agents/namedprovider      operator   operator   operator   operator
agents/price              viewer     operator   operator   operator
agents/teammate           viewer     operator   operator   operator
auth/group                superuser  superuser  superuser  superuser
auth/user                 superuser  superuser  superuser  superuser
board/card                viewer     member     member     member
board/codingrun           viewer     nobody     nobody     nobody
board/repository          viewer     operator   operator   operator
board/worktree            viewer     nobody     nobody     nobody
connections/connection    viewer     operator   operator   operator
kandev/auditentry         operator   nobody     nobody     nobody
kandev/token              operator   nobody     nobody     operator
runs/budget               viewer     operator   operator   operator
runs/run                  viewer     nobody     nobody     nobody
runs/usage                viewer     nobody     nobody     nobody
workflows/channel         viewer     operator   operator   operator
workflows/channelmessage  viewer     nobody     nobody     operator
workflows/delivery        viewer     nobody     nobody     nobody
workflows/firing          viewer     nobody     nobody     nobody
workflows/workflow        viewer     member     member     member
"""

# Django's own, which redirect or answer by what their query names. Only that they keep out a
# caller with no role is walked.
DOORS = ["admin/login/", "admin/logout/", "admin/autocomplete/", "admin/r/*/*/"]


def _rows(table):
    return [line.split() for line in table.splitlines() if line]


def rules():
    """(method, route, least role, whether it takes a token)"""
    for table, prefix in ((API, "api/v1/"), (BESIDE_THE_API, ""), (PAGES, "")):
        for least, *methods, path in _rows(table):
            for method in methods:
                yield method, prefix + path.lstrip("/"), least, table is not PAGES
    for model, read, add, change, delete in _rows(ADMIN):
        for method, path, least in (
            ("GET", "", read),
            ("GET", "*/", "viewer"),  # a redirect
            ("GET", "*/history/", read),
            ("GET", "*/change/", read),
            ("POST", "*/change/", change),
            ("POST", "add/", add),
            ("GET", "*/delete/", delete),
        ):
            yield method, f"admin/{model}/{path}", least, False
