/*
 * Prints struct python_layout as the headers of one Python have it. From 3.13 it prints where
 * _Py_DebugOffsets publishes each offset, as a negative index of a word.
 */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_pystate.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define VALUE(name, value) printf("%s %ld\n", #name, (long)(value))
#define OFFSET(name, type, field) VALUE(name, offsetof(type, field))
#define PUBLISHED(name, field) VALUE(name, -(long)offsetof(_Py_DebugOffsets, field) / 8)

#if PY_MINOR_VERSION >= 13
static void print_offsets(void)
{
	PUBLISHED(runtime_interpreters, runtime_state.interpreters_head);
	PUBLISHED(interpreter_next, interpreter_state.next);
	PUBLISHED(interpreter_threads, interpreter_state.threads_head);
	PUBLISHED(thread_next, thread_state.next);
	PUBLISHED(thread_frame, thread_state.current_frame);
	PUBLISHED(thread_id, thread_state.thread_id);
	PUBLISHED(frame_previous, interpreter_frame.previous);
	PUBLISHED(frame_code, interpreter_frame.executable);
	PUBLISHED(frame_position, interpreter_frame.instr_ptr);
	PUBLISHED(frame_mark, interpreter_frame.owner);
	PUBLISHED(code_file, code_object.filename);
	PUBLISHED(code_name, code_object.qualname);
	PUBLISHED(code_lines, code_object.linetable);
	PUBLISHED(code_first_line, code_object.firstlineno);
	PUBLISHED(code_bytecode, code_object.co_code_adaptive);
	PUBLISHED(object_type, pyobject.ob_type);
	PUBLISHED(bytes_size, bytes_object.ob_size);
	PUBLISHED(bytes_data, bytes_object.ob_sval);
	PUBLISHED(string_state, unicode_object.state);
	PUBLISHED(string_length, unicode_object.length);
	PUBLISHED(string_ascii_data, unicode_object.asciiobject_size);
#if PY_MINOR_VERSION >= 14
	PUBLISHED(frame_copy, interpreter_frame.tlbc_index);
	PUBLISHED(code_copies, code_object.co_tlbc);
#endif
}
#else
static void print_frame_offsets(void)
{
#if PY_MINOR_VERSION >= 11
	OFFSET(thread_frame, PyThreadState, cframe);
	OFFSET(cframe_frame, _PyCFrame, current_frame);
	OFFSET(frame_previous, _PyInterpreterFrame, previous);
	OFFSET(frame_code, _PyInterpreterFrame, f_code);
	OFFSET(frame_position, _PyInterpreterFrame, prev_instr);
#if PY_MINOR_VERSION == 11
	OFFSET(frame_mark, _PyInterpreterFrame, is_entry);
#else
	OFFSET(frame_mark, _PyInterpreterFrame, owner);
#endif
	OFFSET(code_name, PyCodeObject, co_qualname);
	OFFSET(code_bytecode, PyCodeObject, co_code_adaptive);
#else
	OFFSET(thread_frame, PyThreadState, frame);
	OFFSET(frame_previous, PyFrameObject, f_back);
	OFFSET(frame_code, PyFrameObject, f_code);
	OFFSET(frame_position, PyFrameObject, f_lasti);
	OFFSET(code_name, PyCodeObject, co_name);
#endif
}

static void print_offsets(void)
{
	OFFSET(runtime_interpreters, _PyRuntimeState, interpreters.head);
	OFFSET(interpreter_next, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
	OFFSET(interpreter_threads, PyInterpreterState, threads.head);
#else
	OFFSET(interpreter_threads, PyInterpreterState, tstate_head);
#endif
	OFFSET(thread_next, PyThreadState, next);
	OFFSET(thread_id, PyThreadState, thread_id);
	print_frame_offsets();
	OFFSET(code_file, PyCodeObject, co_filename);
#if PY_MINOR_VERSION >= 10
	OFFSET(code_lines, PyCodeObject, co_linetable);
#else
	OFFSET(code_lines, PyCodeObject, co_lnotab);
#endif
	OFFSET(code_first_line, PyCodeObject, co_firstlineno);
	OFFSET(object_type, PyObject, ob_type);
	OFFSET(bytes_size, PyVarObject, ob_size);
	OFFSET(bytes_data, PyBytesObject, ob_sval);
	OFFSET(string_state, PyASCIIObject, state);
	OFFSET(string_length, PyASCIIObject, length);
	VALUE(string_ascii_data, sizeof(PyASCIIObject));
}
#endif

int main(void)
{
	print_offsets();
	return 0;
}
