#include "common/model/formula.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/text.h"

/* A binary operator's kind is its character. */
enum {
	NODE_NUMBER = 256,
	NODE_NAME,
	NODE_NEGATE,
	NODE_IF, /* operands: the value if true, the condition, the value if false */
	NODE_MIN,
	NODE_MAX,
	NODE_RATIO,
};

struct node {
	int kind, depth;
	int operands[3];
	double number;
	char *name;
};

/* Operands come before their operator, so the last node is the root. */
struct formula {
	struct node *nodes;
	size_t n_nodes;
};

/* Loosest first. */
static const char *const operators[] = { "|", "^", "&", "<>", "+-", "*/%" };
static const char *const functions[] = { "min", "max", "d_ratio" }; /* from NODE_MIN on */
static const char *const questions[] = { "has_event", "source_count", "aggr_nr",
					 "strcmp_cpuid_str" };
static const char *const keywords[] = { "if", "else", "NaN" };

static int find_word(const char *const *words, size_t n, const char *text, size_t length)
{
	for (size_t i = 0; i < n; i++) {
		if (strlen(words[i]) == length && memcmp(words[i], text, length) == 0)
			return (int)i;
	}
	return -1;
}
#define FIND_WORD(words, text, length) find_word((words), ARRAY_SIZE(words), (text), (length))

static bool is_name_character(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       (c && strchr("_.:?", c));
}

static size_t number_length(const char *text)
{
	static const char digits[] = "0123456789";
	size_t n = strspn(text, digits);

	if (text[n] == '.')
		n += 1 + strspn(text + n + 1, digits);
	if (n == 0 || (n == 1 && text[0] == '.'))
		return 0;
	if (text[n] == 'e') {
		size_t start = n + 1 + (text[n + 1] == '-');
		size_t exponent = strspn(text + start, digits);

		if (exponent > 0)
			n = start + exponent;
	}
	return n;
}

/* Between two @ any character belongs to the name, since Linux's tables leave some unescaped. */
static size_t name_length(const char *text)
{
	bool in_terms = false;
	size_t n = text[0] == '#';

	for (; text[n]; n++) {
		if (text[n] == '\\' && text[n + 1])
			n++;
		else if (text[n] == '@')
			in_terms = !in_terms;
		else if (!in_terms && !is_name_character(text[n]))
			break;
	}
	return in_terms || (n == 1 && text[0] == '#') ? 0 : n;
}

static char *unescape_name(const char *text, size_t length)
{
	char *name = xcalloc(length + 1, 1), *to = name;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\\')
			*to++ = text[++i];
		else
			*to++ = (char)(text[i] == '@' ? '/' : text[i]);
	}
	return name;
}

void formula_append_name(struct buffer *text, const char *name)
{
	size_t length = strlen(name), n_slashes = 0;

	for (const char *c = name; *c; c++)
		n_slashes += *c == '/';

	bool is_reserved = number_length(name) > 0 || FIND_WORD(keywords, name, length) >= 0 ||
			   FIND_WORD(functions, name, length) >= 0 ||
			   FIND_WORD(questions, name, length) >= 0;
	for (const char *c = name; *c; c++) {
		bool is_plain = c == name ? !is_reserved && (is_name_character(*c) ||
							     (*c == '#' && length > 1))
					  : is_name_character(*c);

		if (*c == '/' && n_slashes % 2 == 0) {
			buffer_putc(text, '@');
			continue;
		}
		if (!is_plain)
			buffer_putc(text, '\\');
		buffer_putc(text, *c);
	}
}

/* The parse functions give a node's index, or a negative errno. */
struct parser {
	const char *text, *at;
	int nesting;
	struct formula *formula;
	struct error *err;
};

static char peek(struct parser *p)
{
	p->at += strspn(p->at, " \t\r\n");
	return *p->at;
}

static bool accept_character(struct parser *p, char c)
{
	if (peek(p) != c)
		return false;
	p->at++;
	return true;
}

static bool accept_word(struct parser *p, const char *word)
{
	if (peek(p) != word[0] || find_word(&word, 1, p->at, name_length(p->at)) < 0)
		return false;
	p->at += strlen(word);
	return true;
}

static int expected(struct parser *p, const char *what)
{
	if (!peek(p))
		return error_set(p->err, -EINVAL, "expected %s at the end of the formula", what);
	return error_set(p->err, -EINVAL, "expected %s at character %td of the formula: \"%.20s\"",
			 what, p->at - p->text + 1, p->at);
}

static int too_deep(struct parser *p)
{
	return error_set(p->err, -E2BIG, "the formula is nested more than %d deep",
			 FORMULA_MAX_DEPTH);
}

static int count_operands(int kind)
{
	if (kind == NODE_NUMBER || kind == NODE_NAME)
		return 0;
	if (kind == NODE_NEGATE)
		return 1;
	return kind == NODE_IF ? 3 : 2;
}

/* Fails as the node's operands did, if one failed. */
static int add_node(struct parser *p, struct node node)
{
	struct formula *formula = p->formula;

	for (int i = 0; i < count_operands(node.kind); i++) {
		if (node.operands[i] < 0)
			return node.operands[i];
		node.depth = MAX(node.depth, formula->nodes[node.operands[i]].depth + 1);
	}
	if (node.depth > FORMULA_MAX_DEPTH)
		return too_deep(p);
	*PUSH(formula->nodes, formula->n_nodes) = node;
	return (int)formula->n_nodes - 1;
}

static int parse_conditional(struct parser *p);

/* A whole expression, and the punctuation that ends it. */
static int parse_up_to(struct parser *p, char end)
{
	int node = parse_conditional(p);

	if (node >= 0 && !accept_character(p, end))
		return expected(p, end == ',' ? "\",\"" : "\")\"");
	return node;
}

static int parse_function(struct parser *p, int kind)
{
	int first = parse_up_to(p, ',');

	if (first < 0)
		return first;
	return add_node(p,
			(struct node){ .kind = kind, .operands = { first, parse_up_to(p, ')') } });
}

static int parse_question(struct parser *p, const char *question)
{
	size_t length = peek(p) ? name_length(p->at) : 0;

	if (length == 0)
		return expected(p, "a name");

	AUTO_FREE char *subject = unescape_name(p->at, length);
	p->at += length;
	if (!accept_character(p, ')'))
		return expected(p, "\")\"");
	return add_node(p, (struct node){ .kind = NODE_NAME,
					  .name = xasprintf("#%s(%s)", question, subject) });
}

static int parse_operand(struct parser *p)
{
	if (accept_character(p, '('))
		return parse_up_to(p, ')');
	if (accept_word(p, "NaN"))
		return add_node(p, (struct node){ .kind = NODE_NUMBER, .number = NAN });

	/* The longer reading wins, so 0x41 is a name. */
	const char *start = p->at;
	size_t digits = number_length(start), length = name_length(start);
	if (digits > 0 && digits >= length) {
		p->at += digits;
		AUTO_FREE char *number = xstrndup(start, digits);
		return add_node(
			p, (struct node){ .kind = NODE_NUMBER, .number = strtod(number, NULL) });
	}
	if (length == 0 || FIND_WORD(keywords, start, length) >= 0)
		return expected(p, "a number or a name");
	p->at += length;

	int function = FIND_WORD(functions, start, length);
	int question = FIND_WORD(questions, start, length);
	if (function < 0 && question < 0)
		return add_node(p, (struct node){ .kind = NODE_NAME,
						  .name = unescape_name(start, length) });
	if (!accept_character(p, '('))
		return expected(p, "\"(\"");
	return function >= 0 ? parse_function(p, NODE_MIN + function)
			     : parse_question(p, questions[question]);
}

static int parse_signed(struct parser *p)
{
	bool is_negative = false;

	while (accept_character(p, '-'))
		is_negative = !is_negative;

	int node = parse_operand(p);
	if (!is_negative)
		return node;
	return add_node(p, (struct node){ .kind = NODE_NEGATE, .operands = { node } });
}

/* An operator's place in `operators`, or -1. */
static int precedence(int kind)
{
	for (size_t i = 0; kind > 0 && kind < NODE_NUMBER && i < ARRAY_SIZE(operators); i++) {
		if (strchr(operators[i], kind))
			return (int)i;
	}
	return -1;
}

static int parse_binary(struct parser *p, int loosest)
{
	int left = parse_signed(p);

	while (left >= 0 && precedence(peek(p)) >= loosest) {
		int kind = (unsigned char)*p->at++;
		int right = parse_binary(p, precedence(kind) + 1);

		left = add_node(p, (struct node){ .kind = kind, .operands = { left, right } });
	}
	return left;
}

static int parse_conditional(struct parser *p)
{
	if (p->nesting++ > FORMULA_MAX_DEPTH)
		return too_deep(p);

	int node = parse_binary(p, 0);
	if (node >= 0 && accept_word(p, "if")) {
		int condition = parse_binary(p, 0);

		if (condition < 0)
			return condition;
		if (!accept_word(p, "else"))
			return expected(p, "\"else\"");

		int otherwise = parse_conditional(p);
		node = add_node(p, (struct node){ .kind = NODE_IF,
						  .operands = { node, condition, otherwise } });
	}
	p->nesting--;
	return node;
}

int formula_parse(const char *text, struct formula **ret_formula, struct error *err)
{
	if (strnlen(text, FORMULA_MAX_LENGTH + 1) > FORMULA_MAX_LENGTH)
		return error_set(err, -E2BIG, "the formula is longer than %d characters",
				 FORMULA_MAX_LENGTH);

	AUTO(formula) struct formula *formula = NEW(struct formula);
	struct parser p = { .text = text, .at = text, .formula = formula, .err = err };
	int root = parse_conditional(&p);
	if (root < 0)
		return root;
	if (peek(&p))
		return expected(&p, "an operator");

	*ret_formula = STEAL(formula);
	return 0;
}

void formula_free(struct formula *formula)
{
	if (!formula)
		return;
	FOREACH(node, formula->nodes, formula->n_nodes)
		free(node->name);
	free(formula->nodes);
	free(formula);
}

void formula_names(const struct formula *formula, struct strv *into)
{
	FOREACH(node, formula->nodes, formula->n_nodes) {
		if (node->name && !strv_contains(into, node->name))
			strv_add(into, node->name);
	}
}

static double apply_operator(int kind, double a, double b)
{
	if (isnan(a) || isnan(b))
		return NAN;

	switch (kind) {
	case '|':
		return a != 0 || b != 0;
	case '^':
		return (a != 0) != (b != 0);
	case '&':
		return a != 0 && b != 0;
	case '<':
		return a < b;
	case '>':
		return a > b;
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '%':
		return fmod(trunc(a), trunc(b));
	case NODE_MIN:
		return MIN(a, b);
	case NODE_MAX:
		return MAX(a, b);
	default:
		return b == 0 ? NAN : a / b;
	}
}

static double evaluate_node(const struct formula *formula, int index, formula_lookup *lookup,
			    void *userdata)
{
	const struct node *node = &formula->nodes[index];
	const int *operands = node->operands;
	double value;

	switch (node->kind) {
	case NODE_NUMBER:
		value = node->number;
		break;
	case NODE_NAME:
		value = lookup(userdata, node->name);
		break;
	case NODE_NEGATE:
		value = 0 - evaluate_node(formula, operands[0], lookup, userdata);
		break;
	case NODE_IF:
		value = evaluate_node(formula, operands[1], lookup, userdata);
		if (!isnan(value))
			value = evaluate_node(formula, operands[value != 0 ? 0 : 2], lookup,
					      userdata);
		break;
	default:
		value = evaluate_node(formula, operands[0], lookup, userdata);
		value = apply_operator(node->kind, value,
				       evaluate_node(formula, operands[1], lookup, userdata));
	}
	return isfinite(value) ? value : NAN;
}

double formula_evaluate(const struct formula *formula, formula_lookup *lookup, void *userdata)
{
	return evaluate_node(formula, (int)formula->n_nodes - 1, lookup, userdata);
}

struct rewriter {
	const struct formula *formula;
	formula_lookup *constants;
	formula_replace *replace;
	void *userdata;
	struct buffer *text;
	int status;
};

/* With enough digits to read back the same, and without the "e+" that the grammar lacks. */
static void print_number(struct buffer *text, double number)
{
	char digits[32] = "NaN";

	for (int precision = 15; isfinite(number) && precision <= 17; precision++) {
		snprintf(digits, sizeof(digits), "%.*g", precision, number);
		if (strtod(digits, NULL) == number)
			break;
	}
	for (const char *c = digits; *c; c++) {
		if (*c != '+')
			buffer_putc(text, *c);
	}
}

static double constant_value(const struct rewriter *p, int index)
{
	return p->constants ? evaluate_node(p->formula, index, p->constants, p->userdata) : NAN;
}

static void print_name(struct rewriter *p, int index)
{
	const char *name = p->formula->nodes[index].name;
	double value = constant_value(p, index);

	if (!isnan(value))
		print_number(p->text, value);
	else if (p->replace)
		p->status = p->replace(p->userdata, name, p->text);
	else
		formula_append_name(p->text, name);
}

#define CONDITIONAL (-1) /* the precedence of `if` */

/* An operator that is looser than `loosest` needs parentheses here. */
static void print_node(struct rewriter *p, int index, int loosest)
{
	const struct node *node = &p->formula->nodes[index];
	const int *operands = node->operands;
	double condition = node->kind == NODE_IF ? constant_value(p, operands[1]) : NAN;
	int own = precedence(node->kind);
	bool is_enclosed = (own >= 0 || node->kind == NODE_IF) && own < loosest;

	if (p->status < 0)
		return;
	if (!isnan(condition)) {
		print_node(p, operands[condition != 0 ? 0 : 2], loosest);
		return;
	}

	buffer_puts(p->text, is_enclosed ? "(" : "");
	if (node->kind == NODE_NUMBER) {
		print_number(p->text, node->number);
	} else if (node->kind == NODE_NAME) {
		print_name(p, index);
	} else if (node->kind == NODE_NEGATE) {
		buffer_putc(p->text, '-');
		print_node(p, operands[0], ARRAY_SIZE(operators));
	} else if (node->kind == NODE_IF) {
		print_node(p, operands[0], 0);
		buffer_puts(p->text, " if ");
		print_node(p, operands[1], 0);
		buffer_puts(p->text, " else ");
		print_node(p, operands[2], CONDITIONAL);
	} else if (own >= 0) {
		print_node(p, operands[0], own);
		buffer_printf(p->text, " %c ", node->kind);
		print_node(p, operands[1], own + 1);
	} else {
		buffer_printf(p->text, "%s(", functions[node->kind - NODE_MIN]);
		print_node(p, operands[0], 0);
		buffer_puts(p->text, ", ");
		print_node(p, operands[1], 0);
		buffer_putc(p->text, ')');
	}
	buffer_puts(p->text, is_enclosed ? ")" : "");
}

int formula_rewrite(const struct formula *formula, formula_lookup *constants,
		    formula_replace *replace, void *userdata, struct buffer *text)
{
	struct rewriter p = { formula, constants, replace, userdata, text, 0 };

	print_node(&p, (int)formula->n_nodes - 1, CONDITIONAL);
	return p.status;
}
