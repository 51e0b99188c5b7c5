# The rig's settings. After an edit: commit, then `gitrig install`.

# Each project needs `repo` and `gate`. It may also have:
#   branch: main                    the branch to land on; by default the repository's own
#   setup: npm ci                   run once in each new clone
#   land: pull-request              open a pull request instead of pushing
#   suites: {smoke: npm run e2e}    long tests, for `gitrig e2e`
projects:
