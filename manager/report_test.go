package manager

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/core"
	"github.com/statroll/statroll/statsset"
)

func TestRowsHaveOneLayout(t *testing.T) {
	for inner, public := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[core.Row](): reflect.TypeFor[statsset.Row](), reflect.TypeFor[core.Point](): reflect.TypeFor[statsset.Point](),
	} {
		require.Equal(t, inner.NumField(), public.NumField())
		for i := range inner.NumField() {
			require.Equal(t, inner.Field(i).Offset, public.Field(i).Offset)
			require.Equal(t, inner.Field(i).Type.Kind(), public.Field(i).Type.Kind())
			require.True(t, inner.Field(i).Type.ConvertibleTo(public.Field(i).Type))
		}
	}
}
