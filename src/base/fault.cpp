#include "base/fault.hpp"

namespace parquetry {

const char* describe(Fault fault) {
  switch (fault) {
    case Fault::kNone:
      break;
    case Fault::kChecksum:
      return "the page's checksum doesn't match its bytes";
    case Fault::kCompressedStream:
      return "the compressed data is malformed";
    case Fault::kDecompressedSize:
      return "the page decompresses to another size than its header gives";
    case Fault::kPageHeader:
      return "the page header is malformed";
    case Fault::kPageSize:
      return "the page goes past the end of its column chunk";
    case Fault::kMissingPages:
      return "the column chunk ends before it has all its values";
    case Fault::kExtraValues:
      return "the pages have more values than their column chunk";
    case Fault::kSecondDictionary:
      return "the column chunk has a second dictionary page";
    case Fault::kMissingDictionary:
      return "the page needs a dictionary, and its column chunk has none";
    case Fault::kUnknownEncoding:
      return "parquetry doesn't read the encoding";
    case Fault::kEncodingForType:
      return "the page's encoding is not allowed for the column's type";
    case Fault::kLevelEncoding:
      return "the page's levels have an encoding that is not for levels";
    case Fault::kLevelSize:
      return "the levels go past the end of the page";
    case Fault::kShortLevels:
      return "a level stream ends before it has a level for each of the page's values";
    case Fault::kLevelRange:
      return "a level is above the column's maximum";
    case Fault::kRepetition:
      return "a repetition level goes on with a list that has not begun";
    case Fault::kRowCount:
      return "the column chunk has another number of rows than its row group";
    case Fault::kSiblingLevels:
      return "its levels disagree with those of a sibling column";
    case Fault::kFixedListSize:
      return "a fixed-size list has another number of items than its type gives";
    case Fault::kNullKey:
      return "it has a null where none may be, such as in a map's keys";
    case Fault::kRunValue:
      return "a repeated value doesn't fit its bit width";
    case Fault::kIndexWidth:
      return "the bit width of the dictionary indices is over 32";
    case Fault::kDeltaHeader:
      return "the delta header is malformed";
    case Fault::kDeltaBlockSize:
      return "the delta block size is beyond 32 bits or doesn't divide into its miniblocks";
    case Fault::kDeltaMiniblockSize:
      return "a delta miniblock's byte length overflows 32 bits";
    case Fault::kDeltaWidth:
      return "a delta miniblock's bit width is over 64";
    case Fault::kAlpMode:
      return "the ALP page has a compression mode or an integer encoding that parquetry doesn't "
             "read, such as ALP-RD";
    case Fault::kAlpHeader:
      return "the ALP header is malformed, or has another number of values than the levels";
    case Fault::kAlpVector:
      return "an ALP vector is malformed";
    case Fault::kStringLength:
      return "a string's length goes past the end of the page";
    case Fault::kPrefixLength:
      return "a prefix is longer than the string before it";
    case Fault::kShortValues:
      return "the value stream ends before it has the values that the levels ask for";
    case Fault::kSplitSize:
      return "the byte streams are longer than the page's values";
    case Fault::kDictionaryIndex:
      return "a dictionary index is out of range";
    case Fault::kValueLength:
      return "a value's length doesn't fit the column's type";
    case Fault::kDecimalRange:
      return "a decimal doesn't fit the column's precision";
    case Fault::kInt96Range:
      return "an INT96 timestamp is out of range for its unit; choose a coarser int96_unit";
    case Fault::kInt96Digits:
      return "an INT96 timestamp has finer digits than its wanted unit; to cut them, choose an "
             "int96_unit";
    case Fault::kTimestampRange:
      return "a timestamp doesn't fit 64 bits";
    case Fault::kLegacyCalendar:
      return "a timestamp before 1900 is in Spark's legacy calendar, and its meaning depends on "
             "the history of the writer's time zone; rebase_calendar=False gives the stored values";
    case Fault::kNotUtf8:
      return "a string is not valid UTF-8; name the column in read_binary to get its bytes";
  }
  return "no fault";
}

}  // namespace parquetry
