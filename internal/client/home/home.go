// Package home keeps the client's state, in the file formats of Juju's client.
package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/plenum-agents/plenum/internal/host/remote"
)

// Admin is the one user, who owns every model.
const Admin = "admin"

// ErrNotFound is the error for a controller that has no record.
var ErrNotFound = errors.New("not found")

// Home is the absolute path of the directory that has the client's state.
type Home string

// Find returns the home that the environment names. It need not exist.
func Find() (Home, error) {
	dir := cmp.Or(os.Getenv("PLENUM_HOME"), os.Getenv("JUJU_DATA"))
	if data := os.Getenv("XDG_DATA_HOME"); dir == "" && data != "" {
		dir = filepath.Join(data, "plenum")
	}
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot choose a directory for the client's files: %w; set PLENUM_HOME", err)
		}
		dir = filepath.Join(user, ".local", "share", "plenum")
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), err
}

func (h Home) path(parts ...string) string { return filepath.Join(string(h), filepath.Join(parts...)) }

// DataDir returns where the named controller keeps its files, if it runs on this host.
func (h Home) DataDir(name string) string { return h.path("controllers", name) }

// LocalDir returns where the local provider keeps machines by default.
func (h Home) LocalDir() string { return h.path("machines") }

func (h Home) cookies(name string) string { return h.path("cookies", name+".json") }

// Controller is everything that the client knows about a controller.
type Controller struct {
	Name     string
	Cloud    string
	LocalDir string     // the local provider's directory
	LXDDir   string     // where LXD's socket was at bootstrap, if not in the usual place
	Host     remote.SSH // where it runs, if not on this host

	// The rest is empty until the controller's bootstrap has finished.
	UUID      string
	Addresses []string
	CACert    string

	User, Password string

	// PendingPasswords are from changes of the password that have not finished. Save does not write them.
	PendingPasswords []string `json:"-"`

	Models       map[string]string // UUIDs, by names without an owner
	CurrentModel string

	// These are set once the controller has grown: all the nodes, and the api-address of the nodes on this host.
	HANodes      []Node
	LocalAddress string
}

// IsRemote reports whether the controller runs on another host.
func (c Controller) IsRemote() bool { return c.Host.Host != "" }

// IsReserved reports whether the record is that of a bootstrap that has not finished.
func (c Controller) IsReserved() bool {
	return c.Cloud != "" && c.UUID == "" && c.CACert == "" && len(c.Addresses)+len(c.Models) == 0
}

// A controller's name is also that of a directory, and the first part of CONTROLLER:MODEL.
var validName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,63}$`)

// CheckName refuses a name that no controller can have.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("invalid controller name %q: use up to 64 letters, digits, "+
			"dots, hyphens and underscores, with a letter or digit first", name)
	}
	return nil
}

// ModelName returns a model's name without its owner.
func ModelName(name string) string { return strings.TrimPrefix(name, Admin+"/") }

// Controller returns the named controller, or the current one for "".
func (h Home) Controller(name string) (Controller, error) {
	f, err := h.read()
	if err != nil {
		return Controller{}, err
	}
	name = cmp.Or(name, f.controllers.Current)
	_, found := f.controllers.ByName[name]
	switch known := strings.Join(slices.Sorted(maps.Keys(f.controllers.ByName)), ", "); {
	case found:
		return f.controller(name), nil
	case len(h.NodesOnDisk(name)) > 0:
		return Controller{}, fmt.Errorf("controller %q %w; %s", name, ErrNotFound, lostAdvice(name))
	case name == "" && known == "" && len(h.NamesOnDisk()) > 0:
		return Controller{}, fmt.Errorf("there is no current controller; %s", lostAdvice(h.NamesOnDisk()[0]))
	case name == "" && known == "":
		return Controller{}, errors.New(`there is no controller: start one with "plenum bootstrap local"`)
	case name == "":
		return Controller{}, fmt.Errorf("there is no current controller: "+
			"give -m CONTROLLER:MODEL, with one of %s", known)
	default:
		return Controller{}, fmt.Errorf("controller %q %w (known: %s)", name, ErrNotFound, cmp.Or(known, "none"))
	}
}

func (f files) controller(name string) Controller {
	record, account, models := f.controllers.ByName[name], f.accounts.ByName[name], f.models.ByName[name]
	c := Controller{
		Name: name, Cloud: record.Cloud, LocalDir: record.LocalDir, LXDDir: record.LXDDir, Host: record.Host,
		UUID: record.UUID, Addresses: record.Addresses, CACert: record.CACert,
		HANodes: record.Nodes, LocalAddress: record.LocalAddress,
		User: account.User, Password: account.Password, PendingPasswords: account.Pending,
		Models: map[string]string{}, CurrentModel: ModelName(models.Current),
	}
	for model, record := range models.ByName {
		c.Models[ModelName(model)] = record.UUID
	}
	return c
}

// ControllerWithUUID returns the controller that has the given UUID, whatever this client calls it.
func (h Home) ControllerWithUUID(uuid string) (Controller, error) {
	f, err := h.read()
	if err != nil {
		return Controller{}, err
	}
	for name, record := range f.controllers.ByName {
		if record.UUID == uuid {
			return h.Controller(name)
		}
	}
	return Controller{}, fmt.Errorf("controller %s %w", uuid, ErrNotFound)
}

// Reserve records a controller that is about to be created, so that no other takes its name,
// and so that it can be destroyed however far its bootstrap gets.
func (h Home) Reserve(c Controller) error {
	if err := CheckName(c.Name); err != nil {
		return err
	}
	return h.update(func(f *files) error {
		if _, recorded := f.controllers.ByName[c.Name]; recorded {
			return fmt.Errorf(`controller %q already exists: `+
				`choose another name, or run "plenum destroy-controller %s"`, c.Name, c.Name)
		}
		if len(h.NodesOnDisk(c.Name)) > 0 {
			return fmt.Errorf("controller %q already exists; %s", c.Name, lostAdvice(c.Name))
		}
		f.controllers.ByName[c.Name] = controllerRecord{
			Cloud: c.Cloud, ownKeys: ownKeys{LocalDir: c.LocalDir, Host: c.Host},
		}
		f.accounts.ByName[c.Name] = accountRecord{User: c.User, Password: c.Password}
		delete(f.models.ByName, c.Name)
		return nil
	})
}

// Save records a controller. It becomes the current one if asked, or if there is none.
func (h Home) Save(c Controller, makeCurrent bool) error {
	return h.update(func(f *files) error {
		record := f.controllers.ByName[c.Name]
		record.Cloud, record.LocalDir, record.LXDDir, record.Host = c.Cloud, c.LocalDir, c.LXDDir, c.Host
		record.UUID, record.Addresses, record.CACert = c.UUID, c.Addresses, c.CACert
		record.Nodes, record.LocalAddress = c.HANodes, c.LocalAddress
		f.controllers.ByName[c.Name] = record
		if makeCurrent || f.controllers.Current == "" {
			f.controllers.Current = c.Name
		}

		account := f.accounts.ByName[c.Name]
		account.User, account.Password = c.User, c.Password
		f.accounts.ByName[c.Name] = account

		models := f.models.ByName[c.Name]
		old := models.ByName
		models.Current, models.ByName = "", map[string]modelRecord{}
		if c.CurrentModel != "" {
			models.Current = Admin + "/" + c.CurrentModel
		}
		for name, uuid := range c.Models {
			name = Admin + "/" + name
			models.ByName[name] = modelRecord{UUID: uuid, Type: "iaas", Rest: old[name].Rest}
		}
		f.models.ByName[c.Name] = models

		// Plenum sets no cookies, but python-libjuju fails without this file.
		return writeIfAbsent(h.cookies(c.Name), "[]\n")
	})
}

// Remove forgets a controller, and removes the files and directories that this leaves
// empty. If it was current and only one controller is left, that controller becomes current.
func (h Home) Remove(name string) error {
	return h.update(func(f *files) error {
		delete(f.controllers.ByName, name)
		delete(f.accounts.ByName, name)
		delete(f.models.ByName, name)
		if f.controllers.Current == name {
			f.controllers.Current = ""
			if left := slices.Collect(maps.Keys(f.controllers.ByName)); len(left) == 1 {
				f.controllers.Current = left[0]
			}
		}
		if err := errors.Join(removeFile(h.cookies(name)), h.removeAllPending(name)); err != nil {
			return err
		}
		_ = syscall.Rmdir(h.path("cookies")) // Rmdir fails unless the directory is empty
		_ = syscall.Rmdir(h.path("nodes", name))
		_ = syscall.Rmdir(h.path("nodes"))
		if len(f.controllers.ByName) == 0 {
			_ = syscall.Rmdir(h.path("controllers"))
			_ = syscall.Rmdir(h.LocalDir())
			if len(h.NamesOnDisk()) == 0 { // a controller whose record is lost still needs the key
				return h.removeKey()
			}
		}
		return nil
	})
}

func writeIfAbsent(path, text string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return writeFile(path, []byte(text))
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
