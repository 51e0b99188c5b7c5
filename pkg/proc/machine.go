package proc

import "path/filepath"

// WorkingIn lists the processes of a program whose working directory is dir or lies below it.
func WorkingIn(dir, program string) ([]ID, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	places, err := workingDirectories(program)
	var found []ID
	for pid, place := range places {
		if rest, err := filepath.Rel(dir, place); err == nil && filepath.IsLocal(rest) {
			found = append(found, Of(pid))
		}
	}
	return found, err
}
