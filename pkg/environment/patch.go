package environment

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/google/uuid"
)

// Field is one value of a Patch. The zero Field was omitted and changes nothing.
type Field[T any] struct {
	Given bool
	Value *T // nil returns the field to its default
}

// Set returns a Field that gives a value.
func Set[T any](value T) Field[T] { return Field[T]{Given: true, Value: &value} }

// UnmarshalJSON tells null from an omitted key, for which it is never called.
func (f *Field[T]) UnmarshalJSON(data []byte) error {
	f.Given = true
	return json.Unmarshal(data, &f.Value)
}

func (f Field[T]) apply(to *T, cleared T) {
	switch {
	case f.Value != nil:
		*to = *f.Value
	case f.Given:
		*to = cleared
	}
}

// Patch is what a user may give when creating or editing. An entry of a list may hold several lines.
type Patch struct {
	Name                   Field[string]   `json:"name"`
	Slug                   Field[string]   `json:"slug"` // by default it is made from the name, once
	Description            Field[string]   `json:"description"`
	PipPackages            Field[[]string] `json:"pipPackages"`
	NpmPackages            Field[[]string] `json:"npmPackages"`
	NetworkingMode         Field[Mode]     `json:"networkingMode"`
	AllowedHosts           Field[[]string] `json:"allowedHosts"`
	AllowedLocal           Field[[]string] `json:"allowedLocal"`
	AllowPackageManagers   Field[bool]     `json:"allowPackageManagers"`
	Status                 Field[Status]   `json:"status"`
	AvailableInAllProjects Field[bool]     `json:"availableInAllProjects"`
	Projects               Field[[]string] `json:"projects"`
}

// New returns an owner's new environment: a draft, unless the patch says otherwise.
func New(owner string, p Patch, now time.Time) (Environment, error) {
	e := Blank()
	e.ID, e.Owner, e.CreatedAt = uuid.NewString(), owner, now.Truncate(time.Second)
	return e.Apply(p, now)
}

// Apply returns the environment with the patch's fields, checked and in their stored form.
// UpdatedAt moves only if something else did.
func (e Environment) Apply(p Patch, now time.Time) (Environment, error) {
	next, cleared := e, Blank()
	p.Name.apply(&next.Name, "")
	p.Slug.apply(&next.Slug, "")
	p.Description.apply(&next.Description, "")
	p.PipPackages.apply(&next.PipPackages, nil)
	p.NpmPackages.apply(&next.NpmPackages, nil)
	p.NetworkingMode.apply(&next.NetworkingMode, cleared.NetworkingMode)
	p.AllowedHosts.apply(&next.AllowedHosts, nil)
	p.AllowedLocal.apply(&next.AllowedLocal, nil)
	p.AllowPackageManagers.apply(&next.AllowPackageManagers, cleared.AllowPackageManagers)
	p.Status.apply(&next.Status, cleared.Status)
	p.AvailableInAllProjects.apply(&next.AvailableInAllProjects, cleared.AvailableInAllProjects)
	p.Projects.apply(&next.Projects, nil)
	next, err := next.Checked()
	if err != nil {
		return Environment{}, err
	}
	if !reflect.DeepEqual(next, e) {
		next.UpdatedAt = now.Truncate(time.Second)
	}
	return next, nil
}

// Changed returns the JSON keys, timestamps aside, whose values differ in next.
func (e Environment) Changed(next Environment) []string {
	var keys []string
	before, after := reflect.ValueOf(e), reflect.ValueOf(next)
	for i := range before.NumField() {
		field := before.Type().Field(i)
		if field.Type != reflect.TypeFor[time.Time]() && !reflect.DeepEqual(before.Field(i).Interface(), after.Field(i).Interface()) {
			keys = append(keys, field.Tag.Get("json"))
		}
	}
	return keys
}
