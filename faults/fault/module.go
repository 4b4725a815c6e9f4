package fault

import (
	"context"
	"path"
	"reflect"
	"runtime"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

// Module is what a family adds to its source to make an exercise in repair. It is the same for every fault.
type Module struct {
	// Must tells the learner what the service has to do, an item for each thing.
	Must []string
	// Duties hold of any sound service, and not of one that keeps its promises by doing nothing. Each must read "yes".
	Duties []measure.Measure
	// Try, if set, checks a duty that the probe does not show, on a service that runs at the URL. It returns what is wrong.
	Try func(ctx context.Context, url string) error
	// Strain, if set, makes the probe harder, for a second run of a service that has passed the first.
	Strain func(*target.Target)
	// Rename has plain names for declarations whose own would tell too much.
	Rename map[string]string
	// LabOnly names what the service has only for the lab's sake.
	LabOnly []string
}

// Parts is how a twin is put together.
type Parts struct {
	// Type is the struct of the family's service.
	Type string
	// Functions has the name of the function in each of its fields for one, or "" if that is not set.
	Functions map[string]string
}

// NewTwin makes a twin whose service is assembled from top-level functions, and does all the rest of its setup in open.
func NewTwin[S any](code any, assemble func(*service.Service) *S, open func(*S) error) Twin {
	return Twin{
		Code:  code,
		Setup: func(base *service.Service) error { return open(assemble(base)) },
		Parts: func() Parts {
			s := reflect.ValueOf(assemble(new(service.Service))).Elem()
			parts := Parts{s.Type().Name(), map[string]string{}}
			for _, field := range reflect.VisibleFields(s.Type()) {
				if field.Type.Kind() == reflect.Func && field.Type.Name() == "" && field.PkgPath == s.Type().PkgPath() {
					parts.Functions[field.Name] = functionName(s.FieldByIndex(field.Index))
				}
			}
			return parts
		},
	}
}

// Name is that of the twin's function.
func (t Twin) Name() string { return functionName(reflect.ValueOf(t.Code)) }

func functionName(function reflect.Value) string {
	if function.IsNil() {
		return ""
	}
	return path.Ext(runtime.FuncForPC(function.Pointer()).Name())[1:]
}
